//! Encoding on other machines. Each task has a file that lists its items, and keeps a journal beside
//! that. The journal of the whole run takes those in, so nothing is encoded twice.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Result, ensure};
use fewlabel_encoders::Identity;
use fewlabel_files::{create_folder, reading, write_atomically};
use fewlabel_items::{Photo, Values};
use fewlabel_messages::{Error, Progress, Silent};
use serde::{Deserialize, Serialize};

use super::Pretrained;
use super::encoding::{Encoding, Results};
use super::journal::submissions;

/// Of a task. Either is about a minute of two cores.
const PHOTOS: usize = 2000;
const TEXT_BYTES: usize = 1 << 22;
/// A text costs as if it had at least the first of these, and an encoder reads about the second.
const COUNTED_BYTES: (usize, usize) = (64, 1024);

/// Machines that share this one's files.
pub trait Cluster: std::fmt::Debug + Send + Sync {
    /// Has [`encode_task`] called with `folder` and each number under `tasks`, and waits for the
    /// end of all. Some may fail.
    fn run(&self, folder: &Path, tasks: usize) -> Result<()>;
}

#[derive(Serialize, Deserialize)]
struct Task {
    model: Identity,
    with_thumbnails: bool,
    photos: Vec<Photo>,
    texts: Vec<String>,
}

/// It is there until the task is done.
fn task_file(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("{number}.json"))
}

/// Runs one task of [`Cluster::run`], from where an earlier try stopped.
pub fn encode_task(folder: &Path, number: usize, progress: &dyn Progress) -> Result<(), Error> {
    let path = task_file(folder, number);
    let Task { model, with_thumbnails, photos, texts } =
        reading(&path, || Ok(serde_json::from_reader(BufReader::new(File::open(&path)?))?))?;
    let values = if texts.is_empty() { Values::Photos(photos) } else { Values::Texts(texts) };
    let model = Pretrained::find_again(values.form(), &model, None, progress)?;
    Encoding { model: Some(&model), known: None, journal: Some(&path), with_thumbnails }
        .embed(&values, None, progress)?;
    Ok(std::fs::remove_file(path).map_err(anyhow::Error::from)?)
}

impl Encoding<'_> {
    /// On `cluster`, or else here.
    pub(super) fn embed(
        &self,
        values: &Values,
        cluster: Option<&dyn Cluster>,
        progress: &dyn Progress,
    ) -> Result<Results> {
        let mut results = self.recall(values, progress)?;
        if let (Some(cluster), Some(model), Some(stem)) = (cluster, self.model, self.journal)
            && let open @ [_, ..] = &results.open_rows()[..]
        {
            let name = UNIX_EPOCH.elapsed()?.as_millis().to_string();
            let folder = std::path::absolute(submissions(stem)?.join(name))?;
            let tasks = self.write_tasks(&folder, model.identity(), values, open)?;
            drop(results);
            cluster.run(&folder, tasks)?;
            let left = (0..tasks).filter(|&task| task_file(&folder, task).exists()).count();
            ensure!(
                left == 0,
                "{left} of the tasks did not finish; see the logs in {}. The same command runs only what is missing",
                folder.display()
            );
            // What is still open could not be read, and trying it here tells why.
            results = self.recall(values, &Silent)?;
        }
        self.complete(results, values, progress)
    }

    /// Returns their number.
    fn write_tasks(
        &self,
        folder: &Path,
        model: &Identity,
        values: &Values,
        open: &[usize],
    ) -> Result<usize> {
        create_folder(folder)?;
        let (texts, mut bytes) = (values.texts(), 0);
        let parts = match values {
            Values::Photos(_) => Vec::from_iter(open.chunks(PHOTOS)),
            _ => Vec::from_iter(open.split_inclusive(|&row| {
                bytes =
                    bytes % TEXT_BYTES + texts[row].len().clamp(COUNTED_BYTES.0, COUNTED_BYTES.1);
                bytes >= TEXT_BYTES
            })),
        };
        for (number, rows) in parts.iter().enumerate() {
            let (model, with_thumbnails) = (model.clone(), self.with_thumbnails);
            let mut task = Task { model, with_thumbnails, photos: Vec::new(), texts: Vec::new() };
            match values {
                Values::Photos(photos) => {
                    let in_file =
                        |&row: &usize| photos[row].for_others(&folder.join(format!("{row}.png")));
                    task.photos = rows.iter().map(in_file).collect::<Result<_>>()?;
                }
                _ => task.texts = rows.iter().map(|&row| texts[row].clone()).collect(),
            }
            write_atomically(&task_file(folder, number), &serde_json::to_vec(&task)?)?;
        }
        Ok(parts.len())
    }
}
