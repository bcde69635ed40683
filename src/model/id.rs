//! One type for each kind of id, so that none is taken for another. An id always names something
//! that exists: where there may be nothing, it is an `Option`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$meta:meta])* $name:ident($inner:ty)) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(test, derive(Default))]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = <$inner as FromStr>::Err;

            fn from_str(text: &str) -> Result<$name, Self::Err> {
                text.parse().map($name)
            }
        }
    };
}

id! {
    /// Never used twice, because the log names items by it.
    #[derive(Copy)]
    ItemId(i64)
}

id! {
    #[derive(Copy)]
    CycleId(i64)
}

id! {
    #[derive(Copy)]
    CallId(i64)
}

id! {
    /// A UUID.
    SessionId(String)
}

id! {
    /// As in `run-20260829T213107-4f2a9c`, so that runs sort by when they began.
    RunId(String)
}

macro_rules! text_id {
    ($($name:ident),+) => {$(
        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        /// Folders and locks are named after it.
        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    )+};
}

text_id!(SessionId, RunId);
