//! From the columns of a data frame to numbers, texts and cells.

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use chrono::{DateTime, NaiveTime, SecondsFormat, TimeDelta};
use polars::prelude::{AnyValue, DataFrame, DataType, Series, TimeUnit};

use super::Cell;
use super::plan::Kind;

const UUID_BYTES: usize = 16;

pub(super) fn kind_of(kind: &DataType) -> Kind {
    match kind {
        DataType::List(inner) | DataType::Array(inner, _) => match kind_of(inner) {
            Kind::Number | Kind::List => Kind::List,
            _ => Kind::Opaque,
        },
        DataType::Binary | DataType::Struct(_) => Kind::Opaque,
        DataType::Boolean | DataType::Decimal(..) | DataType::Duration(_) => Kind::Number,
        _ if kind.is_primitive_numeric() => Kind::Number,
        _ => Kind::Other,
    }
}

/// With a struct's fields as columns of their own, called `struct.field`.
pub(super) fn flat_columns(frame: &DataFrame) -> Vec<Series> {
    fn flatten(column: Series, out: &mut Vec<Series>) {
        match column.struct_() {
            Ok(fields) => fields.fields_as_series().into_iter().for_each(|field| {
                let name = format!("{}.{}", column.name(), field.name());
                flatten(field.with_name(name.into()), out);
            }),
            Err(_) => out.push(column),
        }
    }
    let mut columns = Vec::new();
    frame
        .columns()
        .iter()
        .for_each(|column| flatten(column.as_materialized_series().clone(), &mut columns));
    columns
}

/// A column of one chunk, as its innermost values. For lists, also where each row starts among
/// those, and where the last ends.
pub(super) fn leaves(column: &Series) -> Result<(Series, Option<Vec<usize>>)> {
    let (inner, starts): (Series, Vec<usize>) = match column.dtype() {
        DataType::List(_) => {
            let lists = column.list()?;
            let chunk = lists.downcast_iter().next().context("a chunk")?;
            (lists.get_inner(), chunk.offsets().iter().map(|&start| start as usize).collect())
        }
        DataType::Array(_, width) => {
            (column.array()?.get_inner(), (0..=column.len()).map(|row| row * width).collect())
        }
        DataType::Decimal(..) | DataType::Boolean => {
            return Ok((column.cast(&DataType::Float64)?, None));
        }
        _ => return Ok((column.to_physical_repr().into_owned(), None)),
    };
    let (leaf, inner_starts) = leaves(&inner)?;
    let through = |inner: Vec<usize>| starts.iter().map(|&start| inner[start]).collect();
    Ok((leaf, Some(inner_starts.map(through).unwrap_or(starts))))
}

/// A null is NaN. polars' own cast is built without optimisation.
pub(super) fn as_singles(leaf: &Series) -> Result<Cow<'_, [f32]>> {
    macro_rules! convert {
        ($($kind:ident: $numbers:ident),*) => {
            match leaf.dtype() {
                $(DataType::$kind => match leaf.$numbers()?.cont_slice() {
                    Ok(numbers) => numbers.iter().map(|&number| number as f32).collect(),
                    Err(_) => leaf.$numbers()?.iter().map(|number| number.map_or(f32::NAN, |number| number as f32)).collect(),
                },)*
                DataType::Float16 => leaf.f16()?.iter().map(|number| number.map_or(f32::NAN, f32::from)).collect(),
                DataType::Float32 => match leaf.f32()?.cont_slice() {
                    Ok(numbers) => numbers.into(),
                    Err(_) => leaf.f32()?.iter().map(|number| number.unwrap_or(f32::NAN)).collect(),
                },
                kind => bail!("its type {kind} is not one of numbers"),
            }
        };
    }
    Ok(convert!(
        Float64: f64, Int8: i8, Int16: i16, Int32: i32, Int64: i64, Int128: i128,
        UInt8: u8, UInt16: u16, UInt32: u32, UInt64: u64, UInt128: u128
    ))
}

/// Trimmed. A null or a NaN is empty.
pub(super) fn as_texts(column: &Series) -> Result<Vec<String>> {
    Ok(match column.dtype() {
        DataType::String => {
            column.str()?.iter().map(|text| text.unwrap_or_default().trim().to_owned()).collect()
        }
        DataType::Int64 => column
            .i64()?
            .iter()
            .map(|number| number.map(|number| number.to_string()).unwrap_or_default())
            .collect(),
        _ => {
            let text = |value| match cell(value)? {
                Cell::Number(number) if number.is_nan() => Ok(String::new()),
                Cell::Single(number) if number.is_nan() => Ok(String::new()),
                cell => Ok(cell.to_string().trim().to_owned()),
            };
            column.rechunk().iter().map(text).collect::<Result<_>>()?
        }
    })
}

pub(super) fn cell(value: AnyValue) -> Result<Cell> {
    let moment = |count: i64, unit| {
        match unit {
            TimeUnit::Nanoseconds => Some(DateTime::from_timestamp_nanos(count)),
            TimeUnit::Microseconds => DateTime::from_timestamp_micros(count),
            TimeUnit::Milliseconds => DateTime::from_timestamp_millis(count),
        }
        .context("a date is out of range")
    };
    Ok(match value {
        AnyValue::Null => Cell::Empty,
        AnyValue::Boolean(truth) => Cell::Truth(truth),
        AnyValue::Float16(number) => Cell::Single(number.into()),
        AnyValue::Float32(number) => Cell::Single(number),
        AnyValue::Float64(number) => Cell::Number(number),
        AnyValue::Decimal(..) => Cell::Typed(value.to_string()),
        AnyValue::Date(days) => {
            Cell::Date(moment(i64::from(days) * 86_400_000, TimeUnit::Milliseconds)?.date_naive())
        }
        AnyValue::Datetime(count, unit, None) => Cell::Moment(moment(count, unit)?.naive_utc()),
        AnyValue::Datetime(count, unit, Some(_)) => {
            Cell::Text(moment(count, unit)?.to_rfc3339_opts(SecondsFormat::AutoSi, true))
        }
        AnyValue::Duration(count, unit) => {
            Cell::Number((moment(count, unit)? - DateTime::UNIX_EPOCH).as_seconds_f64())
        }
        AnyValue::Time(nanoseconds) => {
            Cell::Time(NaiveTime::MIN + TimeDelta::nanoseconds(nanoseconds))
        }
        AnyValue::Binary(bytes) => {
            Cell::Text(match (std::str::from_utf8(bytes), hex::encode(bytes)) {
                (Ok(text), _) if !text.contains(char::is_control) => text.to_owned(),
                (_, hex) if bytes.len() == UUID_BYTES => {
                    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
                }
                (_, hex) => hex,
            })
        }
        AnyValue::List(parts) | AnyValue::Array(parts, _)
            if *parts.dtype() == DataType::Float32 =>
        {
            Cell::Vector(as_singles(&parts)?.into())
        }
        AnyValue::List(parts) | AnyValue::Array(parts, _) => {
            let parts = parts
                .rechunk()
                .iter()
                .map(|part| Ok(cell(part)?.to_json()))
                .collect::<Result<Vec<_>>>()?;
            Cell::Json(format!("[{}]", parts.join(", ")))
        }
        AnyValue::Struct(_, _, fields) => {
            let entry = |(field, part): (&polars::prelude::Field, _)| {
                Ok(format!(
                    "{}: {}",
                    Cell::Text(field.name().to_string()).to_json(),
                    cell(part)?.to_json()
                ))
            };
            let entries = fields
                .iter()
                .zip(value._iter_struct_av())
                .map(entry)
                .collect::<Result<Vec<_>>>()?;
            Cell::Json(format!("{{{}}}", entries.join(", ")))
        }
        _ if value.is_integer() => {
            Cell::Whole(value.extract().context("a number is out of range")?)
        }
        _ => Cell::Text(value.str_value().into()),
    })
}
