//! Text from bytes.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use fewlabel_messages::Setting;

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
