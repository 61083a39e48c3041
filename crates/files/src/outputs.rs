//! Outputs that a later run may replace, but only while nobody has edited them.
//!
//! A hidden file beside each output has the checksums of what fewlabel wrote there.

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::SpooledTempFile;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{check_writable, fill_atomically, has_content, hidden_beside, write_atomically};

const BYTES_IN_MEMORY: usize = 16 << 20;

pub struct Output {
    path: PathBuf,
    record: PathBuf,
}

impl Output {
    /// Fails if `path` cannot be written, or holds anything but an untouched output.
    pub fn claim(path: &Path) -> Result<Self> {
        let output = Self { path: path.to_owned(), record: hidden_beside(path, "written")? };
        check_writable(path)?;
        output.untouched_checksum()?;
        Ok(output)
    }

    /// Room for the content. It lies beside the output, since `$TMPDIR` is often in memory.
    pub fn spool(&self) -> Result<SpooledTempFile> {
        let folder = std::path::absolute(&self.record)?.with_file_name("");
        Ok(SpooledTempFile::new_in(BYTES_IN_MEMORY, folder))
    }

    /// Writes `start` and then `content`. It checks again, since the work may have taken long.
    pub fn replace(self, start: &[u8], mut content: impl Read + Seek) -> Result<()> {
        content.rewind()?;
        let new = checksum(start.chain(&mut content))?;
        let old = self.untouched_checksum()?;
        // Until the output is replaced, a kill may leave either version.
        write_atomically(&self.record, format!("{new}\n{old}\n").as_bytes())?;
        content.rewind()?;
        fill_atomically(&self.path, |file| {
            let mut content = BufReader::with_capacity(1 << 20, start.chain(content));
            Ok(std::io::copy(&mut content, file).map(drop)?)
        })
    }

    /// Empty if there is no output yet.
    fn untouched_checksum(&self) -> Result<String> {
        if !has_content(&self.path) {
            return Ok(String::new());
        }
        let found = File::open(&self.path).and_then(checksum);
        let found = found.with_context(|| format!("cannot read {}", self.path.display()))?;
        let written = std::fs::read_to_string(&self.record).unwrap_or_default();
        ensure!(
            written.lines().any(|line| line == found),
            "{} {}, and is left as it is. Move it away, or choose another name",
            self.path.display(),
            if written.is_empty() {
                "exists with no record that fewlabel wrote it"
            } else {
                "has been edited since fewlabel wrote it"
            }
        );
        Ok(found)
    }
}

/// XXH3, as 16 hexadecimal digits.
pub fn checksum(source: impl Read) -> std::io::Result<String> {
    struct Sink(Xxh3Default);
    impl Write for Sink {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.update(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut sink = Sink(Xxh3Default::new());
    std::io::copy(&mut BufReader::with_capacity(1 << 18, source), &mut sink)?;
    Ok(format!("{:016x}", sink.0.digest()))
}

#[test]
fn only_an_untouched_output_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("out.csv");
    let write = |text: &str| Output::claim(path)?.replace(b">", std::io::Cursor::new(text));
    write("one").and_then(|()| write("two")).unwrap();
    let claimed = Output::claim(path).unwrap();
    std::fs::write(path, ">two, corrected").unwrap();
    assert!(claimed.replace(b"", std::io::empty()).is_err());
    assert!(write("three").unwrap_err().to_string().contains("has been edited"));
    assert_eq!(std::fs::read(path).unwrap(), b">two, corrected");
}
