//! Rows as structs: each field is the column of its name.

use anyhow::Result;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Params, Row, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::model::time::Time;

pub trait Column: Sized {
    fn to_column(&self) -> Result<Value>;
    fn from_column(value: ValueRef) -> Result<Self>;
}

/// A struct whose first field is its table's key.
pub trait Table: Sized {
    const NAME: &str;
    const COLUMNS: &[&str];

    fn from_row(row: &Row) -> Result<Self>;
    fn to_row(&self) -> Result<Vec<Value>>;
}

macro_rules! table {
    ($type:ident in $name:literal: $($field:ident)+) => {
        impl $crate::store::table::Table for $type {
            const NAME: &str = $name;
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn from_row(row: &rusqlite::Row) -> anyhow::Result<Self> {
                let mut index = 0..;
                let mut next = || row.get_ref(index.next().unwrap_or_default());
                Ok($type { $($field: $crate::store::table::Column::from_column(next()?)?),+ })
            }

            fn to_row(&self) -> anyhow::Result<Vec<rusqlite::types::Value>> {
                Ok(vec![$($crate::store::table::Column::to_column(&self.$field)?),+])
            }
        }
    };
}

/// Says how some types are kept: as SQLite's own values, by name, or as JSON.
macro_rules! columns {
    (plain $($type:ty),+) => {
        $(columns!($type, |this| Ok(this.to_owned().into()), |value| {
            Ok(rusqlite::types::FromSql::column_result(value)?)
        });)+
    };
    (named $($type:ty),+) => {
        $(columns!($type, |this| Ok(this.to_string().into()), |value| {
            let name = value.as_str()?;
            $crate::model::names::Named::named(name)
                .ok_or_else(|| anyhow::anyhow!("state.db holds the unknown value {name:?}"))
        });)+
    };
    (json $($type:ty),+) => {
        $(columns!($type, |this| Ok(serde_json::to_string(this)?.into()), |value| {
            Ok(serde_json::from_str(value.as_str()?)?)
        });)+
    };
    ($type:ty, |$this:ident| $to:expr, |$value:ident| $from:expr) => {
        impl $crate::store::table::Column for $type {
            fn to_column(&self) -> anyhow::Result<rusqlite::types::Value> {
                let $this = self;
                $to
            }

            fn from_column($value: rusqlite::types::ValueRef) -> anyhow::Result<Self> {
                $from
            }
        }
    };
}

columns!(plain bool, i32, i64, u32, f64, String);
columns!(named crate::model::level::Level);
columns!(json crate::model::backoff::Backoff);
columns!(Time, |this| Ok(this.0.into()), |value| Ok(Time(value.as_i64()?)));
columns!(std::path::PathBuf, |this| Ok(this.display().to_string().into()), |value| Ok(value
    .as_str()?
    .into()));

impl<T: Column> Column for Option<T> {
    fn to_column(&self) -> Result<Value> {
        self.as_ref().map_or(Ok(Value::Null), T::to_column)
    }

    fn from_column(value: ValueRef) -> Result<Self> {
        (value != ValueRef::Null).then(|| T::from_column(value)).transpose()
    }
}

impl<T: Serialize + DeserializeOwned> Column for Vec<T> {
    fn to_column(&self) -> Result<Value> {
        Ok(serde_json::to_string(self)?.into())
    }

    fn from_column(value: ValueRef) -> Result<Self> {
        Ok(serde_json::from_str(value.as_str()?)?)
    }
}

impl Store {
    pub(super) fn query<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// The rows that `rest`, all that follows the table's name, selects.
    pub(super) fn select<T: Table>(&self, rest: &str, params: impl Params) -> Result<Vec<T>> {
        self.query(
            &format!("SELECT {} FROM {} {rest}", T::COLUMNS.join(", "), T::NAME),
            params,
            T::from_row,
        )
    }

    pub(super) fn select_one<T: Table>(
        &self,
        rest: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self.select(rest, params)?.pop())
    }

    /// Adds the row, or updates the one with its key. A key of 0 asks for a new one, which it
    /// returns.
    pub(super) fn save<T: Table>(&self, row: &T) -> Result<i64> {
        let mut values = row.to_row()?;
        if values[0] == Value::Integer(0) {
            values[0] = Value::Null;
        }
        let updates: Vec<String> =
            T::COLUMNS[1..].iter().map(|column| format!("{column} = excluded.{column}")).collect();
        let columns = T::COLUMNS.join(", ");
        let marks = vec!["?"; values.len()].join(", ");
        let sql = format!(
            "INSERT INTO {} ({columns}) VALUES ({marks}) ON CONFLICT ({}) DO UPDATE SET {}",
            T::NAME,
            T::COLUMNS[0],
            updates.join(", ")
        );
        self.execute(&sql, params_from_iter(values))?;
        Ok(self.connection.last_insert_rowid())
    }

    pub(super) fn delete<T: Table>(&self, row: &T) -> Result<()> {
        self.execute(
            &format!("DELETE FROM {} WHERE {} = ?", T::NAME, T::COLUMNS[0]),
            [&row.to_row()?[0]],
        )
        .map(drop)
    }
}
