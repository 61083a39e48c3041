//! Which columns of a table are features, and which one names the items. An id, an index or a
//! label never becomes a feature without a note.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::{Items, Names, ReadOptions, Values};

pub(crate) const ID_NAMES: [&str; 8] =
    ["item", "id", "uuid", "key", "path", "file", "filename", "name"];
const INDEX_NAMES: [&str; 6] = ["", "index", "idx", "row", "unnamed: 0", "__index_level_0__"];
const LABEL_WORDS: [&str; 8] =
    ["label", "labels", "class", "target", "category", "species", "diagnosis", "outcome"];
/// A column of whole numbers with no more values than this could be a label.
const FEW_VALUES: usize = 30;
/// In a wider table, such columns are counts or pixels.
const NARROW: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Number,
    /// Of numbers.
    List,
    Other,
}

#[derive(Clone)]
pub(crate) struct Column {
    pub name: String,
    pub kind: Kind,
}

/// Places among a table's columns.
pub(crate) struct Choice {
    pub columns: Vec<Column>,
    options: ReadOptions,
    /// The places among `features` that are used, once the first batch has decided.
    kept: Option<Vec<usize>>,
    pub id: Option<usize>,
    pub features: Vec<usize>,
    pub notes: Vec<String>,
}

fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|other| other.trim().to_lowercase() == name.to_lowercase())
}

fn words(name: &str) -> Vec<String> {
    name.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase).collect()
}

fn listed<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> String {
    let rest = names.len().saturating_sub(12);
    Vec::from_iter(names.take(12).map(|name| format!("`{name}`"))).join(", ")
        + &if rest > 0 { format!(" and {rest} more") } else { String::new() }
}

impl Choice {
    /// By names and kinds, before the values are read.
    pub fn new(columns: &[Column], options: &ReadOptions) -> Result<Self> {
        let mut places = HashMap::new();
        for (place, column) in columns.iter().enumerate().rev() {
            let twin = places.insert(column.name.clone(), place);
            ensure!(
                twin.is_none() || column.name.is_empty(),
                "two columns are called `{}`",
                column.name
            );
        }
        let find = |name: &String| {
            let place = places.get(name).copied().or_else(|| {
                columns.iter().position(|column| is_among(&column.name, std::slice::from_ref(name)))
            });
            place.with_context(|| {
                format!(
                    "it has no column `{name}`, only {}",
                    listed(columns.iter().map(|column| &*column.name))
                )
            })
        };
        let mut choice = Self {
            columns: columns.to_vec(),
            options: options.clone(),
            kept: None,
            id: None,
            features: Vec::new(),
            notes: Vec::new(),
        };
        if !options.only_columns.is_empty() {
            choice.id = options.id_column.as_ref().and_then(|name| find(name).ok());
            choice.features = options.only_columns.iter().map(find).collect::<Result<_>>()?;
            return Ok(choice);
        }
        for name in options.ignore_columns.iter().chain(&options.keep_columns) {
            find(name)?;
        }
        let is_free = |column: &Column| {
            !is_among(&column.name, &options.ignore_columns)
                && !is_among(&column.name, &options.keep_columns)
        };
        let by_name = |name: &str| {
            columns.iter().position(|column| {
                is_free(column)
                    && column.kind != Kind::List
                    && column.name.eq_ignore_ascii_case(name)
            })
        };
        choice.id = options
            .id_column
            .as_ref()
            .map(find)
            .transpose()?
            .or_else(|| ID_NAMES.into_iter().find_map(by_name));
        let has_list = columns.iter().any(|column| {
            column.kind == Kind::List && !is_among(&column.name, &options.ignore_columns)
        });
        for (place, column) in columns.iter().enumerate() {
            let words = words(&column.name);
            let reason = match column.kind {
                _ if Some(place) == choice.id
                    || is_among(&column.name, &options.ignore_columns) =>
                {
                    continue;
                }
                _ if is_among(&column.name, &options.keep_columns) => None,
                Kind::Other => Some("does not hold numbers"),
                _ if INDEX_NAMES.contains(&&*column.name.to_lowercase()) => {
                    Some("looks like an index")
                }
                _ if words.last().is_some_and(|word| word == "id")
                    || column.name.ends_with("Id") =>
                {
                    Some("looks like an id")
                }
                _ if words.last().is_some_and(|word| LABEL_WORDS.contains(&&**word)) => {
                    Some("looks like a label")
                }
                Kind::List => None,
                _ if has_list => Some("stands beside a column of embeddings"),
                Kind::Number => None,
            };
            match reason {
                Some(reason) => choice.leave_out(place, reason),
                None => choice.features.push(place),
            }
        }
        ensure!(
            !choice.features.is_empty(),
            "it has no column of numbers to use\n{}",
            choice.notes.join("\n")
        );
        Ok(choice)
    }

    fn leave_out(&mut self, place: usize, reason: &str) {
        let Column { name, kind } = &self.columns[place];
        let title = if name.is_empty() {
            format!("column {}, which has no name and", place + 1)
        } else {
            format!("the column `{name}`, which")
        };
        let remedy =
            if *kind == Kind::Number && !name.is_empty() { " (--keep-column uses it)" } else { "" };
        self.notes.push(format!("left out {title} {reason}{remedy}"));
    }

    /// `values` has the numbers of the features, and `ids` those of the id column. `place_of` tells
    /// where in the file a row is.
    pub fn finish(
        &mut self,
        mut values: Array2<f32>,
        ids: Vec<String>,
        place_of: impl Fn(usize) -> String,
    ) -> Result<Items> {
        ensure!(values.nrows() > 0, "it has no items");
        if self.kept.is_none() {
            let is_given = !self.options.only_columns.is_empty();
            let are_plain =
                self.features.iter().all(|&place| self.columns[place].kind == Kind::Number);
            self.kept = Some(if are_plain && !is_given {
                self.drop_suspects(values.view())?
            } else {
                (0..self.features.len()).collect()
            });
            // The names of new items are only passed on, so they may repeat.
            if !is_given {
                self.check_ids(&ids, &place_of)?;
            }
            self.notes.push(format!(
                "the features are {}",
                listed(self.used_names().iter().map(String::as_str))
            ));
        }
        if let Some((place, row)) = self.id.zip(ids.iter().position(String::is_empty)) {
            bail!("{}: the id in `{}` is empty", place_of(row), self.columns[place].name);
        }
        if let Some(kept) = self.kept.as_ref().filter(|kept| kept.len() < self.features.len()) {
            values = Array2::from_shape_fn((values.nrows(), kept.len()), |(row, column)| {
                values[[row, kept[column]]]
            });
        }
        Ok(Items {
            names: if self.id.is_some() { Names::Texts(ids) } else { Names::Rows(values.nrows()) },
            values: Values::Vectors(values),
            columns: self.used_names(),
            id_column: self.id.map(|place| self.columns[place].name.clone()),
            notes: std::mem::take(&mut self.notes),
        })
    }

    fn used_names(&self) -> Vec<String> {
        self.kept
            .iter()
            .flatten()
            .map(|&index| self.columns[self.features[index]].name.clone())
            .collect()
    }

    fn check_ids(&mut self, ids: &[String], place_of: impl Fn(usize) -> String) -> Result<()> {
        let Some(name) = self.id.map(|place| &self.columns[place].name) else { return Ok(()) };
        let mut seen = HashSet::with_capacity(ids.len());
        match ids.iter().position(|id| id.is_empty() || !seen.insert(id)) {
            None => self.notes.push(format!("items are named by the column `{name}`")),
            // Falling back to row numbers would give labels by numeric id to other items.
            Some(row) if self.options.id_column.is_some() || ids[0].parse::<f64>().is_ok() => {
                bail!(
                    "{}: the id `{}` in `{name}` is empty or came before; mend it, or pass --ignore-column",
                    place_of(row),
                    ids[row]
                )
            }
            Some(row) => {
                self.notes.push(format!(
                    "items are named by row number, since `{name}` is empty or repeats at {}",
                    place_of(row)
                ));
                self.id = None;
            }
        }
        Ok(())
    }

    /// By their values: columns that count the rows, and those that may be labels or ids.
    /// Returns the others.
    fn drop_suspects(&mut self, values: ArrayView2<f32>) -> Result<Vec<usize>> {
        let is_whole = |column: &ArrayView1<f32>| column.iter().all(|value| value.fract() == 0.0);
        let (count, width) = values.dim();
        let mut kept = Vec::new();
        for (index, (place, column)) in
            self.features.clone().into_iter().zip(values.columns()).enumerate()
        {
            let name = &self.columns[place].name;
            let is_at_an_end = index == 0 || index + 1 == width;
            if (width <= NARROW || is_at_an_end)
                && count > 5
                && !is_among(name, &self.options.keep_columns)
                && is_whole(&column)
            {
                let distinct =
                    HashSet::<u32>::from_iter(column.iter().map(|value| value.to_bits())).len();
                let is_few = (2..=FEW_VALUES.min(count / 3)).contains(&distinct);
                if column.windows(2).into_iter().all(|pair| pair[1] - pair[0] == 1.0) {
                    self.leave_out(place, "counts the rows");
                    continue;
                } else if is_few && name.eq_ignore_ascii_case("y") {
                    self.leave_out(place, "looks like a label");
                    continue;
                } else if is_few || distinct == count {
                    let kind = if is_few { "a label" } else { "an id" };
                    self.notes.push(format!("`{name}` has {distinct} whole values and is used as a feature; if it is {kind}, pass --ignore-column"));
                }
            }
            kept.push(index);
        }
        ensure!(!kept.is_empty(), "it has no column of numbers to use\n{}", self.notes.join("\n"));
        Ok(kept)
    }
}
