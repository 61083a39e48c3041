//! A file of class shares, with the columns `label` and `share`.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::grid::Grid;
use super::tidy_labels;
use crate::{Notation, TableFormat};

/// Shares may be counts or percentages.
pub fn read_class_shares(path: &Path, encoding: Option<&str>) -> Result<Vec<(String, f32)>> {
    read(path, encoding)
        .with_context(|| format!("cannot use the class shares in {}", path.display()))
}

fn read(path: &Path, encoding: Option<&str>) -> Result<Vec<(String, f32)>> {
    let Grid { storage, rows, header, columns: [label, share] } =
        Grid::read(path, [&["label", "class"], &["share", "count"]], encoding)?;
    let separator =
        if let TableFormat::Delimited(separator) = storage.format { separator } else { b',' };
    let rows = &rows[header + 1..];
    let names = tidy_labels(rows.iter().map(|row| row.text(label)));
    let texts = Vec::from_iter(rows.iter().map(|row| row.cell(share).trim_end_matches('%').trim()));
    let notation = Notation::of(texts.clone(), separator);
    let mut shares: Vec<(String, f32)> = Vec::new();
    for ((row, name), text) in rows.iter().zip(names).zip(texts) {
        ensure!(
            shares.iter().all(|known| known.0 != name),
            "line {}: `{name}` came before",
            row.line
        );
        let number = notation.read(text).filter(|&number| number > 0.0 && number.is_finite());
        let number = number.with_context(|| {
            format!("line {}: the share `{text}` is not a number above 0", row.line)
        })?;
        shares.push((name, number));
    }
    Ok(shares)
}

#[test]
fn a_comma_groups_digits_or_starts_decimals_as_the_file_does() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, first) in [
        ("label,count\n3.0,\"1,234\"\n4,950\n", 1234.0),
        ("label;share\n3;12,5%\n4;87,5 %\n", 12.5),
    ] {
        std::fs::write(&file, text).unwrap();
        assert_eq!(read(file.path(), None).unwrap()[0], ("3".to_owned(), first));
    }
}
