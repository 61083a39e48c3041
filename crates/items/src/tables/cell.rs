//! A cell of any table, with its type.

use std::fmt;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cell {
    #[default]
    Empty,
    Text(String),
    /// From delimited text, as it was typed. It has no type of its own.
    Typed(String),
    Whole(i128),
    Number(f64),
    Single(f32),
    /// From 0 to 1. As text it has four decimals.
    Share(f32),
    Truth(bool),
    Date(NaiveDate),
    Moment(NaiveDateTime),
    Time(NaiveTime),
    Vector(Vec<f32>),
    /// A list or an object.
    Json(String),
}

impl From<Option<&str>> for Cell {
    fn from(text: Option<&str>) -> Self {
        text.map_or(Self::Empty, |text| Self::Text(text.to_owned()))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) | Self::Typed(text) | Self::Json(text) => formatter.write_str(text),
            Self::Whole(number) => number.fmt(formatter),
            // Only the debug form has exponents, and only the plain one leaves out `.0`.
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e16 => {
                number.fmt(formatter)
            }
            Self::Single(number) if number.fract() == 0.0 && number.abs() < 1e16 => {
                number.fmt(formatter)
            }
            Self::Number(number) => write!(formatter, "{number:?}"),
            Self::Single(number) => write!(formatter, "{number:?}"),
            Self::Share(share) => write!(formatter, "{share:.4}"),
            Self::Truth(truth) => truth.fmt(formatter),
            Self::Date(day) => day.fmt(formatter),
            Self::Moment(moment) => moment.fmt(formatter),
            Self::Time(time) => time.fmt(formatter),
            Self::Vector(numbers) => write!(formatter, "{numbers:?}"),
        }
    }
}

impl Cell {
    pub(crate) fn to_json(&self) -> String {
        match self {
            Self::Empty => "null".into(),
            Self::Number(number) => serde_json::json!(number).to_string(),
            Self::Single(number) if !number.is_finite() => "null".into(),
            Self::Vector(numbers) => serde_json::to_string(numbers).expect("numbers are JSON"),
            Self::Whole(_) | Self::Single(_) | Self::Share(_) | Self::Truth(_) | Self::Json(_) => {
                self.to_string()
            }
            _ => serde_json::json!(self.to_string()).to_string(),
        }
    }
}
