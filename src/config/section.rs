//! One declaration of a section gives its struct, its defaults, its checks and its documentation.

use toml::Value;

/// One key of a section, as the example and the manual describe it.
pub struct Key {
    pub name: &'static str,
    pub doc: &'static str,
    pub default: fn() -> Option<Value>,
}

pub trait Section: Default {
    const DOC: &str;
    const KEYS: &[Key];

    /// Sets one key, or gives `None` if the section has no such key.
    fn set(&mut self, key: &str, value: &Value) -> Option<Result<(), toml::de::Error>>;
}

/// Declares a section. Each key is `name: Type` or `name: Type = default`, under its doc comment.
macro_rules! section {
    ($(#[doc = $about:literal])+ $name:ident {
        $($(#[doc = $doc:literal])+ $key:ident: $type:ty $(= $default:literal)?,)+
    }) => {
        $(#[doc = $about])+
        #[derive(Clone, Debug, Default)]
        pub struct $name {
            $($(#[doc = $doc])+ pub $key: $type,)+
        }

        impl Section for $name {
            const DOC: &str = concat!($($about),+);
            const KEYS: &[Key] = &[$(Key {
                name: stringify!($key),
                doc: concat!($($doc),+),
                default: || None$(.or(Some(toml::Value::from($default))))?,
            }),+];

            fn set(&mut self, key: &str, value: &toml::Value) -> Option<Result<(), toml::de::Error>> {
                match key {
                    $(stringify!($key) => Some(value.clone().try_into().map(|value| self.$key = value)),)+
                    _ => None,
                }
            }
        }
    };
}

pub(super) use section;
