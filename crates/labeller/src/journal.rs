//! The page's own record of what was done: `labels.history.jsonl`, with a line for each action.
//! Lines are only ever added.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_pipeline::{Book, HISTORY, beside_labels};
use serde::{Deserialize, Serialize};

pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Do,
    Undo,
    Redo,
    /// The user agrees with what an edit from outside has left. No file changes.
    Accept,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Line {
    pub format: u32,
    /// The page makes it up, so that an action that is sent twice is done once.
    pub id: String,
    pub tab: String,
    /// In seconds since 1970.
    pub time: u64,
    pub kind: Kind,
    pub title: String,
    pub changes: Vec<Noted>,
    /// An item that the tab is not asked for again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Item>,
}

/// It outlasts a fit that gives the item another row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    pub item: String,
    pub fingerprint: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Noted {
    pub book: Book,
    #[serde(flatten)]
    pub item: Item,
    pub from: String,
    pub to: String,
}

pub(crate) struct Journal {
    path: PathBuf,
    /// The bytes that have been read.
    position: u64,
}

impl Journal {
    pub fn beside(labels: &Path) -> Self {
        Self { path: beside_labels(labels, HISTORY), position: 0 }
    }

    /// The lines since the last call, which another server may have written too.
    pub fn new_lines(&mut self) -> Result<Vec<Line>> {
        let length = self.path.metadata().map_or(0, |file| file.len());
        self.position = self.position.min(length);
        let mut bytes = Vec::new();
        if length > self.position {
            fewlabel_files::reading(&self.path, || {
                let mut file = File::open(&self.path)?;
                file.seek(SeekFrom::Start(self.position))?;
                Ok(file.read_to_end(&mut bytes)?)
            })?;
        }
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let mut lines = Vec::new();
        // A kill may have cut a line short. Its action was never confirmed.
        for value in bytes[..whole]
            .split(|&byte| byte == b'\n')
            .flat_map(serde_json::from_slice::<serde_json::Value>)
        {
            ensure!(
                value["format"].as_u64() <= Some(FORMAT.into()),
                "{} is from a newer fewlabel",
                self.path.display()
            );
            lines.extend(serde_json::from_value(value));
        }
        self.position += whole as u64;
        Ok(lines)
    }

    /// The caller has the lock on the labels file.
    pub fn append(&self, line: &Line) -> Result<()> {
        let write = || -> Result<()> {
            let mut file = File::options().create(true).append(true).open(&self.path)?;
            let is_cut_short = file.metadata()?.len() > self.position;
            let text = format!(
                "{}{}\n",
                if is_cut_short { "\n" } else { "" },
                serde_json::to_string(line)?
            );
            file.write_all(text.as_bytes())?;
            Ok(file.sync_data()?)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
