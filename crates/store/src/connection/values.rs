//! SQLite's placeholders and values, as PostgreSQL's.

use std::error::Error;
use std::fmt::Write;

use bytes::BytesMut;
use rusqlite::types::{Value, ValueRef};
use tokio_postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};

type Converted<T> = Result<T, Box<dyn Error + Sync + Send>>;

/// PostgreSQL's text cannot hold a NUL. This and a 0 stand for one, and this and a 1 for itself.
const ESCAPE: char = '\u{1}';

const NOW_MICROS: &str = "CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)";

/// `?` and `?N` become `$N`, `now_micros()` is written out, and SQLite's `INDEXED BY NAME` is dropped.
pub(super) fn translated(sql: &str) -> String {
    let mut sql = sql.replace("now_micros()", NOW_MICROS);
    while let Some((before, after)) = sql.split_once("INDEXED BY ") {
        sql = format!("{before}{}", after.trim_start_matches(|c: char| !c.is_whitespace()));
    }
    let mut pieces = sql.split('?');
    let mut highest = 0;
    let mut written = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = piece[..piece.len() - rest.len()].parse().unwrap_or(highest + 1);
        highest = number.max(highest);
        written += &format!("${number}{rest}");
    }
    written
}

#[derive(Debug)]
pub(super) struct Bound(Value);

impl Bound {
    pub(super) fn new(value: ValueRef<'_>) -> Self {
        Self(match value {
            ValueRef::Null => Value::Null,
            ValueRef::Integer(number) => Value::Integer(number),
            ValueRef::Real(number) => Value::Real(number),
            ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into()),
            ValueRef::Blob(bytes) => Value::Blob(bytes.into()),
        })
    }
}

impl ToSql for Bound {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match ValueRef::from(&self.0) {
            ValueRef::Null => Ok(IsNull::Yes),
            ValueRef::Integer(number) if *kind == Type::INT4 => {
                i32::try_from(number)?.to_sql(kind, out)
            }
            ValueRef::Integer(number) => number.to_sql_checked(kind, out),
            ValueRef::Real(number) => number.to_sql_checked(kind, out),
            ValueRef::Blob(bytes) => bytes.to_sql_checked(kind, out),
            ValueRef::Text(text) => match str::from_utf8(text)? {
                text if text.contains(['\0', ESCAPE]) => {
                    text.replace(ESCAPE, "\u{1}1").replace('\0', "\u{1}0").to_sql_checked(kind, out)
                }
                text => text.to_sql_checked(kind, out),
            },
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// A value for a statement that was not prepared. Its type is not known, so the server parses it.
#[derive(Debug)]
pub(super) struct AsText<'a>(pub(super) &'a Bound);

impl ToSql for AsText<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match &self.0.0 {
            Value::Integer(number) => write!(out, "{number}")?,
            Value::Real(number) => write!(out, "{number}")?,
            Value::Blob(bytes) => write!(out, "\\x{}", hex::encode(bytes))?,
            Value::Null | Value::Text(_) => return self.0.to_sql(&Type::TEXT, out),
        }
        Ok(IsNull::No)
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

pub(super) struct Column(pub(super) Value);

impl FromSql<'_> for Column {
    fn from_sql(kind: &Type, raw: &[u8]) -> Converted<Self> {
        Ok(Self(match *kind {
            Type::INT8 => i64::from_sql(kind, raw)?.into(),
            Type::INT4 => i32::from_sql(kind, raw)?.into(),
            Type::BOOL => bool::from_sql(kind, raw)?.into(),
            Type::FLOAT8 => Value::Real(f64::from_sql(kind, raw)?),
            Type::BYTEA => Value::Blob(raw.into()),
            _ => match str::from_utf8(raw)? {
                text if text.contains(ESCAPE) => {
                    Value::Text(text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}"))
                }
                text => Value::Text(text.into()),
            },
        }))
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self(Value::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_numbered_as_sqlite_numbers_them() {
        assert_eq!(translated("VALUES (?, ?3, ?, ?1)"), "VALUES ($1, $3, $4, $1)");
    }

    #[test]
    fn every_index_hint_is_dropped() {
        assert_eq!(translated("a INDEXED BY one UNION b INDEXED BY two"), "a  UNION b ");
    }
}
