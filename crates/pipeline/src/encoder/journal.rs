//! Embeddings on disk as soon as they are made, so that a killed run loses almost none. Thumbnails
//! stay there until the project is saved.
//!
//! A record is its length and its CRC-32, then a fingerprint, a vector and perhaps a thumbnail. It
//! is only a cache: a torn or damaged record ends it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fewlabel_encoders::Identity;
use fewlabel_files::{Piece, SharedFile, hidden_beside};
use fewlabel_items::Fingerprint;

/// Raise the number whenever the same model gives other vectors for the same item.
const ENDING: &str = ".encoded1";
const HEAD_BYTES: usize = 8;
const KEY_BYTES: usize = 8;

pub(super) struct Journal {
    file: SharedFile,
    path: PathBuf,
    /// Of a vector.
    width: usize,
}

pub(super) struct Record {
    pub key: Fingerprint,
    pub vector: Vec<f32>,
    pub thumbnail: Piece,
}

/// It has a folder for each submission to a cluster, with the journals of its tasks.
pub(super) fn submissions(stem: &Path) -> Result<PathBuf> {
    hidden_beside(stem, "tasks")
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

impl Journal {
    /// One that ends with the process.
    pub fn temporary(width: usize) -> Result<Self> {
        let path = std::env::temp_dir();
        let file =
            tempfile::tempfile().with_context(|| format!("cannot write in {}", path.display()))?;
        Ok(Self { file: SharedFile::new(file), path, width })
    }

    /// The journal of a model beside `stem`, with what tasks on a cluster have added. `on_record`
    /// gets all that it has.
    pub fn open(
        stem: &Path,
        model: &Identity,
        width: usize,
        mut on_record: impl FnMut(Record),
    ) -> Result<Self> {
        let ending = format!("{}{}{ENDING}", &model.weights[..16], model.settings);
        let path = hidden_beside(stem, &ending)?;
        let mut replay = || -> Result<Self> {
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            let journal =
                Self { file: SharedFile::new(file.try_clone()?), path: path.clone(), width };
            let (mut sound, mut seen) = (0, HashSet::new());
            for body in journal.bodies(&file) {
                let record = journal.record(&body, sound);
                seen.insert(record.key);
                on_record(record);
                sound += (HEAD_BYTES + body.len()) as u64;
            }
            file.set_len(sound)?;
            // Copying spares an open file for each task. A task may still be writing to its own.
            let others = entries(&submissions(stem)?).flat_map(|folder| entries(&folder));
            for other in others.filter(|other| other.to_string_lossy().ends_with(&ending)) {
                for body in journal.bodies(&File::open(other)?) {
                    if seen.insert(key(&body)) {
                        journal.append(&[body])?.into_iter().for_each(&mut on_record);
                    }
                }
            }
            Ok(journal)
        };
        replay().with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn body(key: Fingerprint, vector: &[f32], thumbnail: &[u8]) -> Vec<u8> {
        [&key.0.to_le_bytes(), bytemuck::cast_slice(vector), thumbnail].concat()
    }

    pub fn append(&self, bodies: &[Vec<u8>]) -> Result<Vec<Record>> {
        let (mut bytes, mut starts) = (Vec::new(), Vec::new());
        for body in bodies {
            starts.push(bytes.len() as u64);
            bytes.extend(
                [body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes).as_flattened(),
            );
            bytes.extend(body);
        }
        let first = self
            .file
            .append(&bytes)
            .with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(bodies
            .iter()
            .zip(starts)
            .map(|(body, start)| self.record(body, first + start))
            .collect())
    }

    /// The one whose head is at `start`.
    fn record(&self, body: &[u8], start: u64) -> Record {
        let vector_end = KEY_BYTES + 4 * self.width;
        Record {
            key: key(body),
            vector: bytemuck::pod_collect_to_vec(&body[KEY_BYTES..vector_end]),
            thumbnail: self
                .file
                .piece(start + (HEAD_BYTES + vector_end) as u64, body.len() - vector_end),
        }
    }

    fn bodies(&self, file: &File) -> impl Iterator<Item = Vec<u8>> {
        let mut reader = BufReader::with_capacity(1 << 20, file);
        std::iter::from_fn(move || {
            let (mut head, mut body) = ([[0; 4]; 2], Vec::new());
            reader.read_exact(head.as_flattened_mut()).ok()?;
            let [length, checksum] = head.map(u32::from_le_bytes);
            (&mut reader).take(length.into()).read_to_end(&mut body).ok()?;
            let is_whole =
                body.len() == length as usize && body.len() >= KEY_BYTES + 4 * self.width;
            (is_whole && crc32fast::hash(&body) == checksum).then_some(body)
        })
    }
}

fn key(body: &[u8]) -> Fingerprint {
    Fingerprint(u64::from_le_bytes(*body.first_chunk().expect("a whole record")))
}

/// Of every model and every task. It is no fault if that fails.
pub(crate) fn remove_journals(stem: &Path) {
    let Ok(start) = hidden_beside(stem, "").and_then(|path| Ok(std::path::absolute(path)?)) else {
        return;
    };
    let prefix = start.file_name().unwrap_or_default().to_string_lossy();
    for path in entries(&start.with_file_name("")) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with(&*prefix) && name.ends_with(ENDING) {
            std::fs::remove_file(&path).ok();
        }
    }
    submissions(stem).map(std::fs::remove_dir_all).ok();
}
