//! One run of a pretrained model over items. Only those that are not known yet are encoded.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use fewlabel_encoders::Identity;
use fewlabel_files::Piece;
use fewlabel_items::{Fingerprint, Photo, Values};
use fewlabel_messages::{Progress, counted};
use fewlabel_nn::on_single_threads;
use fewlabel_nn::vector::{row, row_mut};
use ndarray::Array2;

use super::Pretrained;
use super::journal::{Journal, Record};

/// A thread takes texts until they have so many bytes, of which a long one counts only its start.
const TASK_BYTES: usize = 2048;
/// For the thumbnail alone, so few pixels do.
const PREVIEW_SIDE: usize = 128;

/// What an earlier fit has made.
pub(crate) struct Known<'a> {
    pub values: &'a Values,
    /// With the model that made them.
    pub embeddings: Option<(&'a Identity, &'a Array2<f32>)>,
    pub thumbnails: &'a [Piece],
}

/// Without a model, it makes only thumbnails.
#[derive(Default)]
pub(crate) struct Encoding<'a> {
    pub model: Option<&'a Pretrained>,
    pub known: Option<Known<'a>>,
    /// The journal lies beside this path.
    pub journal: Option<&'a Path>,
    pub with_thumbnails: bool,
}

/// What the threads fill in.
pub(super) struct Results {
    pub vectors: Array2<f32>,
    pub thumbnails: Vec<Piece>,
    pub faults: Vec<(usize, String)>,
    keys: Vec<Fingerprint>,
    /// The first row with each key.
    firsts: HashMap<Fingerprint, usize>,
    is_done: Vec<bool>,
    journal: Option<Journal>,
}

fn noun(values: &Values) -> &'static str {
    if matches!(values, Values::Photos(_)) { "photograph" } else { "text" }
}

/// By what an embedding is known: a table's is that of its text alone.
fn keys(values: &Values) -> Vec<Fingerprint> {
    match values {
        Values::Photos(photos) => photos.iter().map(Photo::fingerprint).collect(),
        _ => values.texts().iter().map(|text| Fingerprint::of(text.as_bytes())).collect(),
    }
}

impl Encoding<'_> {
    /// Encodes what `results` lacks.
    pub(super) fn complete(
        &self,
        mut results: Results,
        values: &Values,
        progress: &dyn Progress,
    ) -> Result<Results> {
        let open = results.open_rows();
        let task = progress.start(&format!("encoding {}s", noun(values)), open.len() as u64);
        let shared = Mutex::new(&mut results);
        let keep = |rows: &[usize], outcome: Result<Vec<(Vec<f32>, Vec<u8>)>>| {
            task.advance(rows.len() as u64);
            shared.lock().expect("no panic under the lock").keep(rows, outcome)?;
            anyhow::Ok(progress.check_cancelled()?)
        };
        match (values, self.model) {
            (Values::Photos(photos), model) => {
                let encoder = if let Some(Pretrained::Photos(encoder)) = model {
                    Some(encoder)
                } else {
                    None
                };
                let side = encoder.map_or(PREVIEW_SIDE, |encoder| encoder.side()) as u32;
                on_single_threads(open.iter(), |rows| {
                    let mut worker = encoder.map(|encoder| encoder.worker());
                    for &row in rows {
                        let prepared = photos[row].prepare(side, self.with_thumbnails);
                        let encode = |photo: fewlabel_items::Prepared| {
                            vec![(
                                worker.as_mut().map(|work| work(&photo.square)).unwrap_or_default(),
                                photo.thumbnail,
                            )]
                        };
                        keep(&[row], prepared.map(encode))?;
                    }
                    anyhow::Ok(())
                })?;
            }
            (_, Some(Pretrained::Text(encoder))) => {
                let (texts, mut bytes) = (values.texts(), 0);
                let tasks = open.split_inclusive(move |&row| {
                    bytes = bytes % TASK_BYTES + texts[row].len().clamp(16, TASK_BYTES / 4);
                    bytes >= TASK_BYTES
                });
                on_single_threads(tasks, |tasks| {
                    let mut worker = encoder.worker();
                    for rows in tasks {
                        let vectors =
                            worker(&Vec::from_iter(rows.iter().map(|&row| texts[row].as_str())))?;
                        keep(
                            rows,
                            Ok(vectors.into_iter().map(|vector| (vector, Vec::new())).collect()),
                        )?;
                    }
                    anyhow::Ok(())
                })?;
            }
            _ => anyhow::bail!(
                "the new items are {}, which the project's encoder does not take",
                values.form()
            ),
        }
        results.copy_to_twins();
        Ok(results)
    }

    /// What an earlier fit or the journal has, at the first row with each key.
    pub(super) fn recall(&self, values: &Values, progress: &dyn Progress) -> Result<Results> {
        let (count, width) = (values.dim().0, self.model.map_or(0, Pretrained::width));
        let with_thumbnails = self.with_thumbnails && matches!(values, Values::Photos(_));
        let own_keys = keys(values);
        let mut results = Results {
            vectors: Array2::zeros((count, width)),
            thumbnails: vec![Piece::default(); if with_thumbnails { count } else { 0 }],
            faults: Vec::new(),
            firsts: own_keys.iter().copied().zip(0..count).rev().collect(),
            keys: own_keys,
            is_done: vec![false; count],
            journal: None,
        };
        let mut offer = |Record { key, vector, thumbnail }| {
            if let Some(&row) = results.firsts.get(&key)
                && !(with_thumbnails && thumbnail.is_empty())
            {
                results.put(row, &vector, thumbnail);
            }
        };
        if let Some(known) = &self.known {
            let same = known.embeddings.filter(|made| {
                self.model.is_some_and(|model| model.identity().is_same_model(made.0))
            });
            for (place, key) in
                keys(known.values).into_iter().enumerate().filter(|_| same.is_some() || width == 0)
            {
                let vector = same.map_or(Vec::new(), |made| row(made.1.view(), place).to_vec());
                let thumbnail = known.thumbnails.get(place).cloned().unwrap_or_default();
                offer(Record { key, vector, thumbnail });
            }
        }
        results.journal = match self.journal.zip(self.model) {
            Some((stem, model)) => Some(Journal::open(stem, model.identity(), width, offer)?),
            None => with_thumbnails.then(|| Journal::temporary(width)).transpose()?,
        };
        let (open, all) = (results.open_rows().len(), results.firsts.len());
        if self.model.is_some() && open < all {
            let new = counted(open, &format!("new {}", noun(values)));
            progress.say(&format!("encoding {new}; {} are encoded already", all - open));
        }
        Ok(results)
    }
}

impl Results {
    pub fn open_rows(&self) -> Vec<usize> {
        let is_open = |&row: &usize| !self.is_done[row] && self.firsts[&self.keys[row]] == row;
        (0..self.keys.len()).filter(is_open).collect()
    }

    fn put(&mut self, row: usize, vector: &[f32], thumbnail: Piece) {
        if !vector.is_empty() {
            row_mut(self.vectors.view_mut(), row).copy_from_slice(vector);
        }
        if let Some(own) = self.thumbnails.get_mut(row) {
            *own = thumbnail;
        }
        self.is_done[row] = true;
    }

    /// `outcome` has a vector and a thumbnail for each of `rows`.
    fn keep(&mut self, rows: &[usize], outcome: Result<Vec<(Vec<f32>, Vec<u8>)>>) -> Result<()> {
        match (outcome, &self.journal) {
            (Err(error), _) => {
                self.faults.extend(rows.iter().map(|&row| (row, error.root_cause().to_string())))
            }
            (Ok(made), None) => rows
                .iter()
                .zip(made)
                .for_each(|(&row, made)| self.put(row, &made.0, Piece::default())),
            (Ok(made), Some(journal)) => {
                let body = |(&row, made): (&usize, (Vec<f32>, Vec<u8>))| {
                    Journal::body(self.keys[row], &made.0, &made.1)
                };
                let records = journal.append(&Vec::from_iter(rows.iter().zip(made).map(body)))?;
                for (&row, record) in rows.iter().zip(records) {
                    self.put(row, &record.vector, record.thumbnail);
                }
            }
        }
        Ok(())
    }

    fn copy_to_twins(&mut self) {
        let faults = HashMap::<usize, String>::from_iter(self.faults.iter().cloned());
        for twin in 0..self.keys.len() {
            let first = self.firsts[&self.keys[twin]];
            if first != twin {
                let thumbnail = self.thumbnails.get(first).cloned().unwrap_or_default();
                self.put(twin, &self.vectors.row(first).to_vec(), thumbnail);
                self.faults.extend(faults.get(&first).map(|fault| (twin, fault.clone())));
            }
        }
    }
}
