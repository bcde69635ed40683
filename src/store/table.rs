//! Rows as structs: each field is the column of its name.
//!
//! Saving a row keeps the keys of its JSON columns that this release does not know. A row that
//! cannot be read is left out of a list, and is an error when it is asked for alone; either way
//! `unreadable` reports it.

use anyhow::Result;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Params, Row, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::unreadable::Unreadable;
use crate::model::id::{CallId, CycleId, ItemId, RunId, SessionId};
use crate::model::stored;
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

/// A field after `without` has no column, and is read as `None`.
macro_rules! table {
    ($type:ident in $name:literal: $($field:ident)+ $(; without $elsewhere:ident)?) => {
        impl $crate::store::table::Table for $type {
            const NAME: &str = $name;
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn from_row(row: &rusqlite::Row) -> anyhow::Result<Self> {
                let mut columns = $crate::store::table::Columns::of(row);
                Ok($type { $($field: columns.read(stringify!($field))?,)+ $($elsewhere: None)? })
            }

            fn to_row(&self) -> anyhow::Result<Vec<rusqlite::types::Value>> {
                Ok(vec![$($crate::store::table::Column::to_column(&self.$field)?),+])
            }
        }
    };
}

/// Reads a row from left to right.
pub struct Columns<'a> {
    row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    pub fn of(row: &'a Row<'a>) -> Columns<'a> {
        Columns { row, next: 0 }
    }

    pub fn read<T: Column>(&mut self, name: &'static str) -> Result<T> {
        let value = self.row.get_ref(self.next)?;
        self.next += 1;
        T::from_column(value).map_err(|error| error.context(name))
    }
}

/// Says how some types are kept: as SQLite's own values, as the id inside, by name, or as JSON.
macro_rules! columns {
    (plain $($type:ty),+) => {
        $(columns!($type, |this| Ok(this.to_owned().into()), |value| {
            Ok(rusqlite::types::FromSql::column_result(value)?)
        });)+
    };
    (id $($type:ident),+) => {
        $(columns!($type, |this| this.0.to_column(), |value| {
            Ok($type(Column::from_column(value)?))
        });)+
    };
    (named $($type:ty),+) => {
        $(columns!($type, |this| Ok(this.to_string().into()), |value| {
            let name = value.as_str()?;
            $crate::model::names::Named::named(name)
                .ok_or_else(|| anyhow::anyhow!("unknown value {name:?}"))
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
columns!(id ItemId, CycleId, CallId, SessionId, RunId);
columns!(named crate::model::level::Level);
columns!(json crate::model::backoff::Backoff);
columns!(Time, |this| Ok(this.0.into()), |value| Ok(Time(value.as_i64()?)));
columns!(std::path::PathBuf, |this| Ok(this.display().to_string().into()), |value| {
    Ok(value.as_str()?.into())
});

impl<T: Column> Column for Option<T> {
    fn to_column(&self) -> Result<Value> {
        match self {
            Some(value) => value.to_column(),
            None => Ok(Value::Null),
        }
    }

    fn from_column(value: ValueRef) -> Result<Self> {
        match value {
            ValueRef::Null => Ok(None),
            value => Ok(Some(T::from_column(value)?)),
        }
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

/// The JSON `new`, with the keys of `stored` that `understood` lacks.
pub fn with_unknown_keys(new: &str, stored: &str, understood: &str) -> Result<String> {
    let mut new = serde_json::from_str(new)?;
    let stored = serde_json::from_str(stored)?;
    stored::keep_unknown_keys(&mut new, &stored, &serde_json::from_str(understood)?);
    Ok(new.to_string())
}

fn select_from<T: Table>(rest: &str) -> String {
    format!("SELECT {} FROM {} {rest}", T::COLUMNS.join(", "), T::NAME)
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

    /// The one value of a query that always gives one row.
    pub(super) fn query_value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<T> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    /// Gives how many rows it changed.
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    /// Each row that `rest`, all that follows the table's name, selects, or why it cannot be read.
    pub(super) fn try_select<T: Table>(
        &self,
        rest: &str,
        params: impl Params,
    ) -> Result<Vec<Result<T, Unreadable>>> {
        self.query(&select_from::<T>(rest), params, |row| match T::from_row(row) {
            Ok(value) => Ok(Ok(value)),
            Err(error) => Ok(Err(self.describe_unreadable(T::NAME, row, &error)?)),
        })
    }

    /// The rows that `rest` selects, but for those that cannot be read.
    pub(super) fn select<T: Table>(&self, rest: &str, params: impl Params) -> Result<Vec<T>> {
        self.readable(self.try_select(rest, params)?)
    }

    pub(super) fn select_one<T: Table>(
        &self,
        rest: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        match self.try_select(rest, params)?.pop() {
            None => Ok(None),
            Some(Ok(row)) => Ok(Some(row)),
            Some(Err(unreadable)) => self.refuse_unreadable(unreadable),
        }
    }

    /// A key that the table does not hold and, if it counts its keys, never has. Call this inside
    /// the transaction that saves the new row.
    pub(super) fn next_id<T: Table>(&self) -> Result<i64> {
        let sql = format!(
            "SELECT 1 + max((SELECT coalesce(max(id), 0) FROM {0}), (SELECT coalesce(max(seq), 0) \
             FROM sqlite_sequence WHERE name = '{0}'))",
            T::NAME
        );
        self.query_value(&sql, [])
    }

    /// Adds the row, or updates the one with its key.
    pub(super) fn save<T: Table>(&self, row: &T) -> Result<()> {
        let key = T::COLUMNS[0];
        let updates: Vec<String> =
            T::COLUMNS[1..].iter().map(|column| format!("{column} = excluded.{column}")).collect();
        let sql = format!(
            "INSERT INTO {} ({}) VALUES ({}) ON CONFLICT ({key}) DO UPDATE SET {}",
            T::NAME,
            T::COLUMNS.join(", "),
            vec!["?"; T::COLUMNS.len()].join(", "),
            updates.join(", ")
        );
        self.write(|| {
            let mut values = row.to_row()?;
            self.add_unknown_keys::<T>(&mut values)?;
            self.execute(&sql, params_from_iter(values))?;
            Ok(())
        })
    }

    /// Only a JSON column can come out of being read and written as something other than it was.
    fn add_unknown_keys<T: Table>(&self, values: &mut [Value]) -> Result<()> {
        let key = values[0].clone();
        let sql = select_from::<T>(&format!("WHERE {} = ?", T::COLUMNS[0]));
        let mut statement = self.connection.prepare_cached(&sql)?;
        let mut rows = statement.query([key])?;
        let Some(row) = rows.next()? else { return Ok(()) };
        let understood = T::from_row(row)?.to_row()?;
        for (index, (new, understood)) in values.iter_mut().zip(understood).enumerate() {
            if let (Value::Text(new), Value::Text(understood)) = (new, understood)
                && let stored = row.get_ref(index)?.as_str()?
                && stored != understood
            {
                *new = with_unknown_keys(new, stored, &understood)?;
            }
        }
        Ok(())
    }

    pub(super) fn delete<T: Table>(&self, row: &T) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE {} = ?", T::NAME, T::COLUMNS[0]);
        self.execute(&sql, [&row.to_row()?[0]])?;
        Ok(())
    }
}
