//! Between the fields of rows and the columns of a data frame.

use anyhow::{Context, Result};
use polars::prelude::{AnyValue, Column, DataFrame, DataType, Series};

pub(crate) trait Row: Sized {
    fn to_frame(rows: &[Self]) -> Result<DataFrame>;
    fn from_frame(frame: &DataFrame) -> Result<Vec<Self>>;
}

pub(crate) trait Field: Sized {
    fn kind() -> DataType;
    fn to_value(&self) -> Result<AnyValue<'_>>;
    fn from_value(value: AnyValue) -> Option<Self>;
}

pub(crate) fn to_column<'a, T: Field + 'a>(
    name: &str,
    fields: impl Iterator<Item = &'a T>,
) -> Result<Column> {
    let values = fields.map(T::to_value).collect::<Result<Vec<_>>>()?;
    Ok(Series::from_any_values_and_dtype(name.into(), &values, &T::kind(), true)?.into())
}

pub(crate) fn from_column<'a, T: Field + 'a>(
    frame: &DataFrame,
    name: &str,
    fields: impl Iterator<Item = &'a mut T>,
) -> Result<()> {
    // An optional column may be younger than the file.
    if frame.column(name).is_err() && T::from_value(AnyValue::Null).is_some() {
        return Ok(());
    }
    let column = frame.column(name)?.as_materialized_series().rechunk();
    for (field, value) in fields.zip(column.iter()) {
        *field = T::from_value(value).with_context(|| format!("`{name}` has another type"))?;
    }
    Ok(())
}

macro_rules! plain_fields {
    ($($field:ty => $kind:ident),*) => {$(
        impl Field for $field {
            fn kind() -> DataType {
                DataType::$kind
            }

            fn to_value(&self) -> Result<AnyValue<'_>> {
                Ok(AnyValue::$kind((*self).try_into()?))
            }

            fn from_value(value: AnyValue) -> Option<Self> {
                if let AnyValue::$kind(value) = value { value.try_into().ok() } else { None }
            }
        }
    )*};
}

plain_fields!(
    bool => Boolean, u8 => UInt8, u32 => UInt32, u64 => UInt64, usize => UInt64,
    f32 => Float32, f64 => Float64
);

impl Field for String {
    fn kind() -> DataType {
        DataType::String
    }

    fn to_value(&self) -> Result<AnyValue<'_>> {
        Ok(AnyValue::String(self))
    }

    fn from_value(value: AnyValue) -> Option<Self> {
        value.extract_str().map(String::from)
    }
}

impl<T: Field> Field for Option<T> {
    fn kind() -> DataType {
        T::kind()
    }

    fn to_value(&self) -> Result<AnyValue<'_>> {
        self.as_ref().map_or(Ok(AnyValue::Null), T::to_value)
    }

    fn from_value(value: AnyValue) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: Field> Field for Vec<T> {
    fn kind() -> DataType {
        DataType::List(T::kind().into())
    }

    fn to_value(&self) -> Result<AnyValue<'_>> {
        Ok(AnyValue::List(to_column("", self.iter())?.take_materialized_series()))
    }

    fn from_value(value: AnyValue) -> Option<Self> {
        let AnyValue::List(parts) = value else { return None };
        parts.rechunk().iter().map(T::from_value).collect()
    }
}
