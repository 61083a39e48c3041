//! The raw forms of items.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use fewlabel_nn::vector::row;
use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;

use crate::{Feature, Fingerprint, Form, Photo, Role};

/// A row for each item.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Glyphs of [`SIDE`](crate::SIDE) x [`SIDE`](crate::SIDE) pixels, with light ink on black.
    Images(Array2<u8>),
    Vectors(Array2<f32>),
    Photos(Vec<Photo>),
    Texts(Vec<String>),
    Table(Table),
}

/// The feature columns of a table, by kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// Numbers and dates. A gap is NaN.
    pub numbers: Array2<f32>,
    /// A hash of each value.
    pub categories: Array2<u64>,
    /// Each row's text columns as one text, or nothing if there are none.
    pub texts: Vec<String>,
}

impl Values {
    /// (items, numbers for each). Photographs and texts have no numbers.
    pub fn dim(&self) -> (usize, usize) {
        match self {
            Self::Images(pixels) => pixels.dim(),
            Self::Vectors(numbers) | Self::Table(Table { numbers, .. }) => numbers.dim(),
            Self::Photos(photos) => (photos.len(), 0),
            Self::Texts(texts) => (texts.len(), 0),
        }
    }

    pub fn form(&self) -> Form {
        match self {
            Self::Images(_) => Form::Glyphs,
            Self::Vectors(_) => Form::Vectors,
            Self::Photos(_) => Form::Photos,
            Self::Texts(_) => Form::Texts,
            Self::Table(_) => Form::Table,
        }
    }

    pub fn numbers(&self) -> Option<ArrayView2<'_, f32>> {
        match self {
            Self::Vectors(numbers) | Self::Table(Table { numbers, .. }) => Some(numbers.view()),
            _ => None,
        }
    }

    pub fn texts(&self) -> &[String] {
        match self {
            Self::Texts(texts) | Self::Table(Table { texts, .. }) => texts,
            _ => &[],
        }
    }

    /// With contiguous rows, whatever array a caller has passed.
    pub fn by_rows(self) -> Self {
        fn by_rows<T: Clone>(array: Array2<T>) -> Array2<T> {
            if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() }
        }
        match self {
            Self::Images(pixels) => Self::Images(by_rows(pixels)),
            Self::Vectors(numbers) => Self::Vectors(by_rows(numbers)),
            Self::Table(Table { numbers, categories, texts }) => Self::Table(Table {
                numbers: by_rows(numbers),
                categories: by_rows(categories),
                texts,
            }),
            other => other,
        }
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Clone>(all: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().filter_map(|&row| all.get(row).cloned()).collect()
        }
        let selected = match self {
            Self::Images(pixels) => Self::Images(pixels.select(Axis(0), rows)),
            Self::Vectors(numbers) => Self::Vectors(numbers.select(Axis(0), rows)),
            Self::Photos(photos) => Self::Photos(pick(photos, rows)),
            Self::Texts(texts) => Self::Texts(pick(texts, rows)),
            Self::Table(table) => Self::Table(Table {
                numbers: table.numbers.select(Axis(0), rows),
                categories: table.categories.select(Axis(0), rows),
                texts: pick(&table.texts, rows),
            }),
        };
        selected.by_rows()
    }

    pub fn append(&mut self, more: Self) -> Result<()> {
        let more = match (&*self, more) {
            (Self::Table(_), Self::Vectors(numbers)) => Self::Table(numbers.into()),
            (_, more) => more,
        };
        let (found, width) = (more.dim().1, self.dim().1);
        let (form, other) = (self.form(), more.form());
        ensure!(
            found == width || form != other,
            "its items have {found} numbers, and the others have {width}"
        );
        match (self, more) {
            (Self::Images(all), Self::Images(more)) => all.append(Axis(0), more.view())?,
            (Self::Vectors(all), Self::Vectors(more)) => all.append(Axis(0), more.view())?,
            (Self::Photos(all), Self::Photos(more)) => all.extend(more),
            (Self::Texts(all), Self::Texts(more)) => all.extend(more),
            (Self::Table(all), Self::Table(more)) => {
                all.numbers.append(Axis(0), more.numbers.view())?;
                all.categories.append(Axis(0), more.categories.view())?;
                all.texts.extend(more.texts);
            }
            _ => bail!("its items are {other}, and the others are {form}"),
        }
        Ok(())
    }

    pub(crate) fn fingerprints(&self) -> Vec<Fingerprint> {
        let items = (0..self.dim().0).into_par_iter().with_min_len(256);
        match self {
            // As for the same pixels in an array, which are read as numbers.
            Self::Images(pixels) => items
                .map(|item| Fingerprint::of_numbers(&pixels.row(item).mapv(f32::from).to_vec()))
                .collect(),
            Self::Vectors(numbers) => {
                items.map(|item| Fingerprint::of_numbers(row(numbers.view(), item))).collect()
            }
            Self::Photos(photos) => photos.iter().map(Photo::fingerprint).collect(),
            Self::Texts(texts) => {
                items.map(|item| Fingerprint::of(texts[item].as_bytes())).collect()
            }
            Self::Table(table) => table.fingerprints(&[]),
        }
    }
}

impl Table {
    /// Of each row. The `columns` count in the order of their names, with `x2` before `x10`, so that
    /// moving one changes no fingerprint.
    pub fn fingerprints(&self, columns: &[Feature]) -> Vec<Fingerprint> {
        fn in_order<'a, T: Copy>(
            matrix: &'a Array2<T>,
            item: usize,
            order: &Option<Vec<usize>>,
        ) -> Cow<'a, [T]> {
            match order {
                Some(order) => order.iter().map(|&column| matrix[[item, column]]).collect(),
                None if matrix.is_empty() => Cow::Borrowed(&[]),
                None => row(matrix.view(), item).into(),
            }
        }
        let order_of = |is_wanted: fn(Role) -> bool, width: usize| {
            let wanted = columns.iter().filter(|column| is_wanted(column.role));
            let names = Vec::from_iter(wanted.map(|column| column.name.to_lowercase()));
            let mut order = Vec::from_iter(0..names.len());
            order.sort_by_key(|&place| (names[place].len(), &names[place]));
            Some(order).filter(|order| order.len() == width && !order.is_sorted())
        };
        let numbers = order_of(Role::gives_numbers, self.numbers.ncols());
        let categories = order_of(|role| role == Role::Category, self.categories.ncols());
        let of = |item: usize| {
            Fingerprint::of_parts(&[
                bytemuck::cast_slice(&in_order(&self.numbers, item, &numbers)),
                bytemuck::cast_slice(&in_order(&self.categories, item, &categories)),
                self.texts.get(item).map_or(&[], String::as_bytes),
            ])
        };
        (0..self.numbers.nrows()).into_par_iter().with_min_len(256).map(of).collect()
    }
}

impl From<Array2<f32>> for Table {
    fn from(numbers: Array2<f32>) -> Self {
        Self { categories: Array2::zeros((numbers.nrows(), 0)), numbers, texts: Vec::new() }
    }
}
