//! Items with their embeddings and thumbnails. Only those that are not known yet are encoded.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use fewlabel_encoders::Identity;
use fewlabel_items::{Fingerprint, Items, Names, Photo, Values};
use fewlabel_messages::{Error, Progress, Setting, counted, require};
use fewlabel_nn::on_single_threads;
use fewlabel_nn::vector::{row, row_mut};
use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::journal::{Journal, Record};
use super::{Pretrained, Raw, SuppliedEmbeddings};
use crate::FitOptions;

/// A thread takes texts until they have so many bytes, of which a long one counts only its start.
const TASK_BYTES: usize = 2048;
/// For the thumbnail alone, so few pixels do.
const PREVIEW_SIDE: usize = 128;

/// Where a project's embeddings come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Embedder {
    /// It has none.
    #[default]
    None,
    Pretrained(Identity),
    Supplied,
}

/// Items that are ready for [`Project::fit_encoded`](crate::Project::fit_encoded).
#[derive(Clone)]
pub struct Encoded {
    pub items: Items,
    pub(crate) embedder: Embedder,
    pub(crate) embeddings: Option<Array2<f32>>,
    /// For photographs: a JPEG of each.
    pub(crate) thumbnails: Vec<Vec<u8>>,
}

/// What an earlier fit has made.
pub(crate) struct Known<'a> {
    pub values: &'a Values,
    /// With the model that made them.
    pub embeddings: Option<(&'a Identity, &'a Array2<f32>)>,
    pub thumbnails: &'a [Vec<u8>],
}

/// One run of a pretrained model over items, or one that makes only their thumbnails.
#[derive(Default)]
pub(crate) struct Encoding<'a> {
    pub model: Option<&'a Pretrained>,
    pub known: Option<Known<'a>>,
    /// The journal lies beside this path.
    pub journal: Option<&'a Path>,
    pub with_thumbnails: bool,
}

/// What the threads fill in.
struct Results {
    vectors: Array2<f32>,
    thumbnails: Vec<Vec<u8>>,
    is_done: Vec<bool>,
    faults: Vec<(usize, String)>,
    journal: Option<Journal>,
}

/// By what an embedding is known: a table's is that of its text alone.
fn keys(values: &Values) -> Vec<Fingerprint> {
    match values {
        Values::Photos(photos) => photos.iter().map(Photo::fingerprint).collect(),
        _ => values.texts().iter().map(|text| Fingerprint::of(text.as_bytes())).collect(),
    }
}

impl Encoded {
    /// Runs the encoder that the items need, if any. What is done goes into a hidden journal beside
    /// the path `journal`, and a later run with that path goes on from there.
    pub fn new(
        items: Items,
        options: &FitOptions,
        journal: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        Ok(Self::with(
            items,
            options,
            Encoding { journal, with_thumbnails: true, ..Encoding::default() },
            progress,
        )?)
    }

    pub(crate) fn with(
        mut items: Items,
        options: &FitOptions,
        encoding: Encoding,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let count = items.values.dim().0;
        ensure!(count > 0, "there are no items");
        ensure!(
            [items.names.count(), items.count()] == [count; 2],
            "there are {} names for {count} items",
            items.names.count()
        );
        items.values = items.values.by_rows();
        let Some(path) = &options.embeddings else {
            let model = Pretrained::choose(&items.values, options.encoder.as_deref(), progress)?;
            return Encoding { model: model.as_ref(), ..encoding }.run(items, None, progress);
        };
        require!(options.encoder.is_none(), Setting::Embeddings => "vectors from elsewhere leave nothing for an encoder to do");
        let mut supplied = SuppliedEmbeddings::read(path)?;
        let vectors = supplied.take(&items.names, progress)?;
        supplied.finish()?;
        encoding.run(items, Some(vectors), progress)
    }

    /// Leaves out the items at `rows`, which ascend.
    pub fn remove(&mut self, rows: &[usize]) {
        if !rows.is_empty() {
            let others = Vec::from_iter(
                (0..self.items.count()).filter(|row| rows.binary_search(row).is_err()),
            );
            self.embeddings =
                self.embeddings.take().map(|embeddings| embeddings.select(Axis(0), &others));
            self.thumbnails = others
                .iter()
                .filter_map(|&row| self.thumbnails.get_mut(row).map(std::mem::take))
                .collect();
            self.items.remove(rows);
        }
    }

    /// The same for items that give the same vectors.
    pub fn fingerprint(&self) -> Fingerprint {
        let source = match &self.embedder {
            Embedder::Pretrained(identity) => {
                Fingerprint::of_parts(&[identity.weights.as_bytes(), identity.settings.as_bytes()])
            }
            _ => Fingerprint::of_numbers(
                self.embeddings.as_ref().and_then(Array2::as_slice).unwrap_or_default(),
            ),
        };
        let reading = Fingerprint::of(&serde_json::to_vec(&self.items.reading).unwrap_or_default());
        Fingerprint::of_all(&[source, reading, Fingerprint::of_all(&self.items.fingerprints)])
    }

    pub(crate) fn raw(&self) -> Raw<'_> {
        Raw { values: &self.items.values, embeddings: self.embeddings.as_ref().map(Array2::view) }
    }
}

impl Encoding<'_> {
    /// A file that turns out to be no photograph is left out, with a note.
    pub fn run(
        self,
        items: Items,
        supplied: Option<Array2<f32>>,
        progress: &dyn Progress,
    ) -> Result<Encoded> {
        let embedder = match (self.model, &supplied) {
            (Some(model), _) => Embedder::Pretrained(model.identity().clone()),
            (None, Some(_)) => Embedder::Supplied,
            (None, None) => Embedder::None,
        };
        if self.model.is_none()
            && !(self.with_thumbnails && matches!(items.values, Values::Photos(_)))
        {
            return Ok(Encoded { items, embedder, embeddings: supplied, thumbnails: Vec::new() });
        }
        let Results { vectors, thumbnails, mut faults, .. } =
            self.embed(&items.values, progress)?;
        faults.sort();
        // Rows are named by their places, so none may go.
        let has_names = matches!(items.names, Names::Texts(_));
        let fate = if has_names { "left out" } else { "left blank" };
        faults.iter().for_each(|(row, fault)| {
            progress.say(&format!("{fate} {}: {fault}", items.names.of(*row)))
        });
        let gone = Vec::from_iter(faults.iter().map(|fault| fault.0).filter(|_| has_names));
        let mut encoded =
            Encoded { items, embedder, embeddings: Some(supplied.unwrap_or(vectors)), thumbnails };
        encoded.remove(&gone);
        self.model.inspect(|model| model.tell_of(encoded.items.values.texts(), progress));
        Ok(encoded)
    }

    fn embed(&self, values: &Values, progress: &dyn Progress) -> Result<Results> {
        let keys = keys(values);
        let firsts =
            HashMap::<Fingerprint, usize>::from_iter(keys.iter().copied().zip(0..keys.len()).rev());
        let mut results = self.recall(values, &firsts)?;
        let open = Vec::from_iter(
            (0..keys.len()).filter(|&row| firsts[&keys[row]] == row && !results.is_done[row]),
        );
        let noun = if matches!(values, Values::Photos(_)) { "photograph" } else { "text" };
        if self.model.is_some() && open.len() < firsts.len() {
            progress.say(&format!(
                "encoding {}; {} are encoded already",
                counted(open.len(), &format!("new {noun}")),
                firsts.len() - open.len()
            ));
        }
        let task = progress.start(&format!("encoding {noun}s"), open.len() as u64);
        let shared = Mutex::new(&mut results);
        let keep = |rows: &[usize], outcome: Result<Vec<(Vec<f32>, Vec<u8>)>>| {
            task.advance(rows.len() as u64);
            shared.lock().expect("no panic under the lock").keep(rows, &keys, outcome)?;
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
        results.copy_to_twins(keys.iter().map(|key| firsts[key]));
        Ok(results)
    }

    /// What an earlier fit or the journal has, at the first row with each key.
    fn recall(&self, values: &Values, firsts: &HashMap<Fingerprint, usize>) -> Result<Results> {
        let (count, width) = (values.dim().0, self.model.map_or(0, Pretrained::width));
        let with_thumbnails = self.with_thumbnails && matches!(values, Values::Photos(_));
        let mut results = Results {
            vectors: Array2::zeros((count, width)),
            thumbnails: vec![Vec::new(); if with_thumbnails { count } else { 0 }],
            is_done: vec![false; count],
            faults: Vec::new(),
            journal: None,
        };
        let mut offer = |record: Record| {
            if let Some(&row) = firsts
                .get(&record.key)
                .filter(|_| !(with_thumbnails && record.thumbnail.is_empty()))
            {
                results.put(row, &record);
            }
        };
        if let Some(known) = &self.known {
            let same = known.embeddings.filter(|made| {
                self.model.is_some_and(|model| model.identity().is_same_model(made.0))
            });
            for (place, key) in
                keys(known.values).into_iter().enumerate().filter(|_| same.is_some() || width == 0)
            {
                let thumbnail = known.thumbnails.get(place).map_or(&[][..], Vec::as_slice);
                offer(Record {
                    key,
                    vector: same.map_or(&[], |made| row(made.1.view(), place)),
                    thumbnail,
                });
            }
        }
        let journal = self
            .journal
            .zip(self.model)
            .map(|(stem, model)| Journal::open(stem, model.identity(), width, offer));
        Ok(Results { journal: journal.transpose()?, ..results })
    }
}

impl Results {
    fn put(&mut self, row: usize, record: &Record) {
        if !record.vector.is_empty() {
            row_mut(self.vectors.view_mut(), row).copy_from_slice(record.vector);
        }
        self.thumbnails.get_mut(row).into_iter().for_each(|own| *own = record.thumbnail.to_vec());
        self.is_done[row] = true;
    }

    fn keep(
        &mut self,
        rows: &[usize],
        keys: &[Fingerprint],
        outcome: Result<Vec<(Vec<f32>, Vec<u8>)>>,
    ) -> Result<()> {
        let made = match outcome {
            Ok(made) => made,
            Err(error) => {
                self.faults.extend(rows.iter().map(|&row| (row, error.root_cause().to_string())));
                return Ok(());
            }
        };
        let records = || {
            rows.iter().zip(&made).map(|(&row, (vector, thumbnail))| Record {
                key: keys[row],
                vector,
                thumbnail,
            })
        };
        rows.iter().zip(records()).for_each(|(&row, record)| self.put(row, &record));
        self.journal.as_mut().map_or(Ok(()), |journal| journal.append(records()))
    }

    /// `firsts` has, for each row, the first with the same content.
    fn copy_to_twins(&mut self, firsts: impl Iterator<Item = usize>) {
        let faults = HashMap::<usize, String>::from_iter(self.faults.iter().cloned());
        for (twin, first) in firsts.enumerate().filter(|(twin, first)| twin != first) {
            let (vector, thumbnail) = (
                self.vectors.row(first).to_vec(),
                self.thumbnails.get(first).cloned().unwrap_or_default(),
            );
            self.put(
                twin,
                &Record { key: Fingerprint::default(), vector: &vector, thumbnail: &thumbnail },
            );
            self.faults.extend(faults.get(&first).map(|fault| (twin, fault.clone())));
        }
    }
}
