//! Text from bytes, and a text file with an item on each line.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use fewlabel_messages::{Progress, Setting, require};

use super::{Extent, Source};
use crate::tables::{Content, has_columns};
use crate::{Form, Items, ReadOptions, Values};

/// Of one item.
pub(crate) const MAX_TEXT_BYTES: usize = 1 << 24;

/// UTF-8 from `source`, which is in `encoding`, or else in UTF-8 itself. A byte-order mark overrules
/// both.
pub(crate) fn decoded<R: Read>(
    source: R,
    encoding: Option<&str>,
) -> Result<DecodeReaderBytes<R, Vec<u8>>> {
    let find = |name: &str| {
        let found = Encoding::for_label_no_replacement(name.replace("latin-", "latin").as_bytes());
        found.ok_or_else(|| Setting::Encoding.error(format!("there is no encoding `{name}`")))
    };
    let encoding = encoding.map(find).transpose()?.filter(|&found| found != encoding_rs::UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(builder
        .encoding(encoding)
        .utf8_passthru(true)
        .strip_bom(true)
        .bom_override(true)
        .build(source))
}

pub(crate) fn as_utf8(bytes: Vec<u8>, first_line: usize) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = first_line + before.iter().filter(|&&byte| byte == b'\n').count();
        Setting::Encoding.error(format!("line {line} is not UTF-8 text")).into()
    })
}

/// The lines of a text, with their numbers from 1.
pub(crate) fn lines(source: impl Read) -> impl Iterator<Item = Result<(usize, String)>> {
    let (mut reader, mut line) = (BufReader::with_capacity(1 << 16, source), 0);
    let mut next = move || {
        let mut bytes = Vec::new();
        line += 1;
        (&mut reader).take(MAX_TEXT_BYTES as u64 + 1).read_until(b'\n', &mut bytes)?;
        ensure!(
            bytes.len() <= MAX_TEXT_BYTES,
            "line {line} is over the limit of {MAX_TEXT_BYTES} bytes"
        );
        (!bytes.is_empty()).then(|| Ok((line, as_utf8(bytes, line)?))).transpose()
    };
    std::iter::from_fn(move || next().transpose())
}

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
