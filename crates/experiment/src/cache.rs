//! Job files and checkpoints. A file's name is a hash of everything that decides its content, so
//! changed settings never meet a stale result.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fewlabel_files::write_atomically;
use fewlabel_tables::Tables;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// The release since which equal settings give equal results. Raising it retires every job file
/// and every checkpoint.
const ALGORITHMS: &str = "0.1.0";

pub(crate) struct Cache {
    folder: PathBuf,
    data: Value,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct JobFile(PathBuf);

impl Cache {
    pub fn open(folder: &Path, dataset: &crate::Data) -> Result<Self> {
        fewlabel_files::create_folder(folder)?;
        fewlabel_files::check_writable(&folder.with_file_name("runs.parquet"))?;
        Ok(Self { folder: folder.to_owned(), data: json!([dataset.name, dataset.checksum]) })
    }

    pub fn path(&self, title: &str, key: &Value, extension: &str) -> PathBuf {
        let digest = Sha256::digest(json!([ALGORITHMS, self.data, key]).to_string());
        self.folder.join(format!("{title}-{}.{extension}", hex::encode(&digest[..10])))
    }

    pub fn lock_tables(&self) -> Result<std::fs::File> {
        fewlabel_files::lock(&self.folder.join("tables"), || {})
    }

    pub fn job(&self, title: &str, key: &Value) -> JobFile {
        JobFile(self.path(title, key, "json"))
    }
}

impl JobFile {
    pub fn is_done(&self) -> bool {
        self.0.exists()
    }

    pub fn write(&self, tables: &Tables) -> Result<()> {
        write_atomically(&self.0, &serde_json::to_vec(tables)?)
    }

    /// `None` until the job is done.
    pub fn read(&self) -> Result<Option<Tables>> {
        let read = || -> Result<Tables> { Ok(serde_json::from_slice(&std::fs::read(&self.0)?)?) };
        let context =
            || format!("cannot read {}; delete it to run its job again", self.0.display());
        self.is_done().then(|| read().with_context(context)).transpose()
    }
}
