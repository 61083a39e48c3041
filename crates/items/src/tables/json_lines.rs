//! JSON Lines as a table: an object on each line, with a column for each key.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use serde_json::value::RawValue;

use super::{Cell, Content, PIECE_ROWS, Row};
use crate::ReadOptions;
use crate::source::Extent;
use crate::text::{decoded, lines};

/// The column of a line that is a string alone.
const BARE_KEY: &str = "text";

type Lines = Vec<(usize, String)>;

pub(super) struct JsonPiece {
    lines: Lines,
    keys: Arc<IndexSet<String>>,
}

/// The keys and the pieces. In batches, only the keys of the first piece count.
pub(super) fn open(
    content: &Content,
    options: &ReadOptions,
    extent: Extent,
) -> Result<(Vec<String>, impl Iterator<Item = Result<JsonPiece>> + Send + Sync + use<>)> {
    let all = lines(decoded(content.open()?, options.encoding.as_deref())?);
    let mut filled = all.filter(|line| !line.as_ref().is_ok_and(|line| line.1.trim().is_empty()));
    let mut rest = std::iter::from_fn(move || {
        let lines: Result<Lines> = filled.by_ref().take(PIECE_ROWS).collect();
        lines.map(|lines| Some(lines).filter(|lines| !lines.is_empty())).transpose()
    });
    let first: Vec<Lines> = rest
        .by_ref()
        .take(if extent == Extent::Whole { usize::MAX } else { 1 })
        .collect::<Result<_>>()?;
    let keys_of = |lines: &Lines| {
        let mut keys = IndexSet::new();
        for (line, text) in lines {
            keys.extend(object(*line, text)?.into_keys());
        }
        Ok(keys)
    };
    let keys: Vec<Result<IndexSet<String>>> = first.par_iter().map(keys_of).collect();
    let keys = Arc::new(IndexSet::from_iter(
        keys.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten(),
    ));
    let names = keys.iter().cloned().collect();
    let piece = move |lines: Result<Lines>| Ok(JsonPiece { lines: lines?, keys: keys.clone() });
    Ok((names, first.into_iter().map(Ok).chain(rest).map(piece)))
}

fn object(line: usize, text: &str) -> Result<IndexMap<String, &RawValue>> {
    let parsed = match text.trim_start().starts_with('"') {
        true => {
            serde_json::from_str(text).map(|value| IndexMap::from([(BARE_KEY.to_owned(), value)]))
        }
        false => serde_json::from_str(text),
    };
    // The library would place every fault on its own line 1.
    parsed.map_err(|error| {
        anyhow!("line {line} is not a JSON object: see its character {}", error.column())
    })
}

fn cell(value: &RawValue) -> Result<Cell> {
    let text = value.get();
    Ok(match text.as_bytes()[0] {
        b'"' => Cell::Text(serde_json::from_str(text)?),
        b'[' | b'{' => Cell::Json(text.to_owned()),
        b'n' => Cell::Empty,
        b't' | b'f' => Cell::Truth(text == "true"),
        _ => text.parse().map(Cell::Whole).or_else(|_| text.parse().map(Cell::Number))?,
    })
}

impl JsonPiece {
    pub fn rows(&self) -> impl Iterator<Item = Result<Row>> {
        self.lines.iter().map(|(line, text)| {
            let object = object(*line, text)?;
            let cells = self
                .keys
                .iter()
                .map(|key| object.get(key).map_or(Ok(Cell::Empty), |value| cell(value)));
            Ok(Row::of_cells(
                *line,
                cells.collect::<Result<_>>().with_context(|| format!("line {line}"))?,
            ))
        })
    }
}
