//! A text file with an item on each line.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use fewlabel_messages::{Progress, Setting, require};

use crate::source::{Extent, Source};
use crate::tables::{Content, has_columns};
use crate::text::{decoded, lines};
use crate::{Form, Items, ReadOptions, Values};

/// Whether a `.txt` file is a table, as numpy and Excel write them.
pub(super) fn is_table(path: &Path, options: &ReadOptions) -> Result<bool> {
    Ok(match (options.wanted_form(), &options.like) {
        (Some(Form::Texts), Some(like)) if like.columns.is_empty() => false,
        (None | Some(Form::Texts), _) => {
            options.columns != Default::default()
                || has_columns(&Content::File(path.into()), options)?
        }
        _ => true,
    })
}

pub(super) struct LineSource {
    lines: Box<dyn Iterator<Item = Result<(usize, String)>> + Send>,
    extent: Extent,
    has_begun: bool,
}

impl LineSource {
    pub fn open(path: &Path, options: &ReadOptions, extent: Extent) -> Result<Self> {
        let lines = Box::new(lines(decoded(File::open(path)?, options.encoding.as_deref())?));
        Ok(Self { lines, extent, has_begun: false })
    }
}

impl Source for LineSource {
    /// An empty line is a blank item, so that names are line numbers. Those at the end are none.
    fn next_batch(&mut self, _: &dyn Progress) -> Result<Option<Items>> {
        let mut texts: Vec<String> = Vec::new();
        while (texts.len() < self.extent.rows(1) || texts.last().is_some_and(String::is_empty))
            && let Some((line, text)) = self.lines.next().transpose()?
        {
            require!(!text.contains('\0'), Setting::Encoding => "line {line} is not text");
            // Old Macs end their lines with a carriage return alone.
            texts.extend(text.trim_end().split('\r').map(|text| text.trim().to_owned()));
            self.extent.check(texts.len(), 1)?;
        }
        texts.truncate(texts.iter().rposition(|text| !text.is_empty()).map_or(0, |last| last + 1));
        let items = (!texts.is_empty()).then(|| Values::Texts(texts).into());
        if std::mem::replace(&mut self.has_begun, true) {
            Ok(items)
        } else {
            items.context("it has no items").map(Some)
        }
    }
}
