//! Embeddings on disk as soon as they are made, so that a killed run loses almost none.
//!
//! A record is its length and its CRC-32, then a fingerprint, a vector and perhaps a thumbnail. It
//! is only a cache: a torn or damaged record ends it.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fewlabel_encoders::Identity;
use fewlabel_items::Fingerprint;

/// Raise the number whenever the same model gives other vectors for the same item.
const ENDING: &str = ".encoded1";

pub(super) struct Journal {
    file: File,
    path: PathBuf,
}

pub(super) struct Record<'a> {
    pub key: Fingerprint,
    pub vector: &'a [f32],
    pub thumbnail: &'a [u8],
}

impl Journal {
    /// The journal of a model beside `stem`. `on_record` gets all that it has.
    pub fn open(
        stem: &Path,
        model: &Identity,
        width: usize,
        mut on_record: impl FnMut(Record),
    ) -> Result<Self> {
        let path = fewlabel_files::hidden_beside(
            stem,
            &format!("{}{}{ENDING}", &model.weights[..16], model.settings),
        )?;
        let mut replay = || -> Result<File> {
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            let (mut reader, mut sound) = (BufReader::with_capacity(1 << 20, &file), 0);
            while let Some(body) = next_body(&mut reader).filter(|body| body.len() >= 8 + 4 * width)
            {
                let (key, rest) = body.split_first_chunk().context("a whole record")?;
                let (vector, thumbnail) = rest.split_at(4 * width);
                on_record(Record {
                    key: Fingerprint(u64::from_le_bytes(*key)),
                    vector: &bytemuck::pod_collect_to_vec(vector),
                    thumbnail,
                });
                sound += 8 + body.len() as u64;
            }
            file.set_len(sound)?;
            Ok(file)
        };
        Ok(Self { file: replay().with_context(|| format!("cannot use {}", path.display()))?, path })
    }

    pub fn append<'a>(&mut self, records: impl Iterator<Item = Record<'a>>) -> Result<()> {
        let mut bytes = Vec::new();
        for Record { key, vector, thumbnail } in records {
            let body = [&key.0.to_le_bytes(), bytemuck::cast_slice(vector), thumbnail].concat();
            bytes.extend(
                [body.len() as u32, crc32fast::hash(&body)]
                    .into_iter()
                    .flat_map(u32::to_le_bytes)
                    .chain(body),
            );
        }
        self.file.write_all(&bytes).with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn next_body(reader: &mut impl Read) -> Option<Vec<u8>> {
    let (mut head, mut body) = ([[0; 4]; 2], Vec::new());
    reader.read_exact(head.as_flattened_mut()).ok()?;
    let [length, checksum] = head.map(u32::from_le_bytes);
    reader.take(length.into()).read_to_end(&mut body).ok()?;
    (body.len() == length as usize && crc32fast::hash(&body) == checksum).then_some(body)
}

/// Of every model. It is no fault if that fails.
pub(crate) fn remove_journals(stem: &Path) {
    let Ok(start) =
        fewlabel_files::hidden_beside(stem, "").and_then(|path| Ok(std::path::absolute(path)?))
    else {
        return;
    };
    let prefix = start.file_name().unwrap_or_default().to_string_lossy();
    for entry in start.with_file_name("").read_dir().into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_str()
            .is_some_and(|name| name.starts_with(&*prefix) && name.ends_with(ENDING))
        {
            std::fs::remove_file(entry.path()).ok();
        }
    }
}
