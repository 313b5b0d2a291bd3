//! One operation's connection, whichever the backend. Values have SQLite's five types on both.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::params_from_iter;
use rusqlite::types::{FromSql, ValueRef};

use super::params::{Param, Values};
#[cfg(feature = "servers")]
use super::session::Session;
use crate::{Result, StoreError};

pub(crate) enum Db<'a> {
    Sqlite(&'a rusqlite::Connection),
    #[cfg(feature = "servers")]
    Postgres(&'a Session),
}

pub(crate) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    #[cfg(feature = "servers")]
    Postgres(&'a [rusqlite::types::Value]),
}

impl Row<'_> {
    pub(crate) fn get<T: FromSql>(&self, column: usize) -> Result<T> {
        let value: ValueRef<'_> = match self {
            Self::Sqlite(row) => row.get_ref(column)?,
            #[cfg(feature = "servers")]
            Self::Postgres(values) => values.get(column).map_or(ValueRef::Null, Into::into),
        };
        T::column_result(value).map_err(|error| {
            StoreError::Database(format!("a stored value is not readable: {error}"))
        })
    }
}

impl Db<'_> {
    /// Runs a query, and hands over each row.
    pub(crate) fn query(
        &self,
        sql: &str,
        values: &[&dyn Param],
        each: &mut dyn FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(sql)?;
                let mut found =
                    statement.query(params_from_iter(values.iter().map(|value| value.value())))?;
                while let Some(row) = found.next()? {
                    each(&Row::Sqlite(row))?;
                }
                Ok(())
            }
            #[cfg(feature = "servers")]
            Self::Postgres(session) => {
                session.run(sql, values, &mut |row| each(&Row::Postgres(row))).map(drop)
            }
        }
    }

    /// Runs a query, and converts every row.
    pub(crate) fn all<T>(
        &self,
        sql: &str,
        values: impl Values,
        mut convert: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        let mut keep = |row: &Row<'_>| convert(row).map(|one| found.push(one));
        values.with(|values| self.query(sql, values, &mut keep))?;
        Ok(found)
    }

    /// Runs a query that has at most a few rows, and converts the first.
    pub(crate) fn first<T>(
        &self,
        sql: &str,
        values: impl Values,
        convert: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, values, convert)?.into_iter().next())
    }

    /// Runs a statement, and counts the rows that it changed.
    pub(crate) fn execute(&self, sql: &str, values: impl Values) -> Result<usize> {
        values.with(|values| self.count_changes(sql, values))
    }

    /// Like [`execute`](Self::execute), but PostgreSQL gets the statement together with the next one
    /// that is waited for, and reports its error then. That saves a round trip.
    pub(crate) fn queue(&self, sql: &str, values: impl Values) -> Result<()> {
        match self {
            Self::Sqlite(_) => self.execute(sql, values).map(drop),
            #[cfg(feature = "servers")]
            Self::Postgres(session) => values.with(|values| session.queue(sql, values)),
        }
    }

    fn count_changes(&self, sql: &str, values: &[&dyn Param]) -> Result<usize> {
        match self {
            Self::Sqlite(connection) => Ok(connection
                .prepare_cached(sql)?
                .execute(params_from_iter(values.iter().map(|value| value.value())))?),
            #[cfg(feature = "servers")]
            Self::Postgres(session) => session.run(sql, values, &mut |_| Ok(())),
        }
    }

    pub(crate) fn is_postgres(&self) -> bool {
        !matches!(self, Self::Sqlite(_))
    }

    /// Holds rows, named as `TABLE WHERE CONDITION`, until the transaction ends.
    pub(crate) fn lock(&self, which: &str, key: &str) -> Result<()> {
        if self.is_postgres() {
            self.queue(&format!("SELECT 1 FROM {which} FOR NO KEY UPDATE"), [key])?;
        }
        Ok(())
    }

    /// The database's own time in microseconds, for leases: servers' clocks may differ. A statement
    /// can call `now_micros()` for the same value.
    pub(crate) fn now(&self) -> Result<i64> {
        if !self.is_postgres() {
            return Ok(Timestamp::now().as_microsecond());
        }
        Ok(self.first("SELECT now_micros()", (), |row| row.get(0))?.unwrap_or_default())
    }

    pub(crate) fn after(&self, ttl: Duration) -> Result<i64> {
        Ok(self.now()?.saturating_add(i64::try_from(ttl.as_micros()).unwrap_or(i64::MAX)))
    }

    /// For an operation whose time grows with the data.
    pub(crate) fn allow_time(&self) {
        #[cfg(feature = "servers")]
        if let Self::Postgres(session) = self {
            session.allow_time();
        }
    }

    /// A condition that holds for any of `numbers`, and the value for its one placeholder.
    pub(crate) fn among(&self, numbers: &[i64]) -> (&'static str, String) {
        let list = numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        match self.is_postgres() {
            true => ("= ANY (CAST(CAST(? AS TEXT) AS BIGINT[]))", format!("{{{list}}}")),
            false => ("IN (SELECT value FROM json_each(?))", format!("[{list}]")),
        }
    }
}
