//! A model's files: in a folder, or in the Hugging Face cache, which is filled from the hub.
//!
//! The cache has `models--OWNER--NAME/refs/main`, which names a commit, and the files in
//! `snapshots/COMMIT`. An empty file in `.no_exist/COMMIT` says that the model has no such file.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use fewlabel_files::{create_folder, fill_atomically, write_atomically};
use fewlabel_messages::{Error, Progress, Setting};
use sha2::{Digest, Sha256};

const MAX_BYTES: u64 = 8 << 30;
/// A smaller download is over before anyone could read of it.
const NOTABLE_BYTES: u64 = 1 << 20;

/// Where models come from, and where they are kept.
#[derive(Clone, Debug)]
pub struct Hub {
    pub cache: PathBuf,
    pub endpoint: String,
    pub is_offline: bool,
}

pub struct ModelFiles<'a> {
    /// On the hub, or the absolute path of a folder.
    pub name: String,
    /// For a model from the hub.
    remote: Option<Remote<'a>>,
}

struct Remote<'a> {
    hub: Hub,
    folder: PathBuf,
    /// Once it is known.
    commit: Mutex<Option<String>>,
    progress: &'a dyn Progress,
}

impl Hub {
    /// By the variables that the hub's own client reads.
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let home = std::env::home_dir().unwrap_or_default();
        let path = |name| {
            variable(name).map(|path| {
                path.strip_prefix("~/").map_or_else(|| path.clone().into(), |rest| home.join(rest))
            })
        };
        let caches = || path("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"));
        let in_home =
            || path("HF_HOME").unwrap_or_else(|| caches().join("huggingface")).join("hub");
        Self {
            cache: path("HF_HUB_CACHE").unwrap_or_else(in_home),
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            is_offline: variable("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
        }
    }

    /// `name` is a folder, or else a name on the hub. Without `revision` it is the one in the
    /// cache, or else the newest.
    pub fn model<'a>(
        &self,
        name: &str,
        revision: Option<&str>,
        progress: &'a dyn Progress,
    ) -> Result<ModelFiles<'a>> {
        if Path::new(name).is_dir() && revision.is_none() {
            let name = std::path::absolute(name)?.to_string_lossy().into_owned();
            return Ok(ModelFiles { name, remote: None });
        }
        let is_part = |part: &str| {
            part.starts_with(|letter: char| letter.is_ascii_alphanumeric())
                && part
                    .chars()
                    .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        if !(name.split('/').count() <= 2 && name.split('/').all(is_part)) {
            bail!(
                Setting::Encoder.error(format!(
                    "the encoder `{name}` is neither a folder nor a name on the hub"
                ))
            );
        }
        let folder = self.cache.join(format!("models--{}", name.replace('/', "--")));
        let newest =
            || Some(std::fs::read_to_string(folder.join("refs/main")).ok()?.trim().to_owned());
        let commit = Mutex::new(
            revision.map(String::from).or_else(newest).filter(|commit| is_commit(commit)),
        );
        Ok(ModelFiles {
            name: name.to_owned(),
            remote: Some(Remote { hub: self.clone(), folder, commit, progress }),
        })
    }
}

/// It becomes part of a path.
fn is_commit(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|letter| letter.is_ascii_alphanumeric())
}

impl ModelFiles<'_> {
    pub fn revision(&self) -> Option<String> {
        self.remote.as_ref()?.commit()
    }

    /// The path of `file`, which is one of the files `needed`.
    pub(crate) fn required(&self, file: &str, needed: &[&str]) -> Result<PathBuf> {
        let found = self.find(file).map_err(|error| match error.downcast_ref::<Error>() {
            Some(Error::Cancelled) => error,
            _ => Setting::Encoder.error(self.advice(file, needed, &error)).into(),
        });
        found?.ok_or_else(|| {
            let cause = if self.remote.is_some() { ", or the hub has no such model" } else { "" };
            Setting::Encoder.error(format!("`{}` has no {file}{cause}", self.name)).into()
        })
    }

    /// The content of a small file, unless the model has none. Where the hub is out of reach, the
    /// cache has all there is.
    pub(crate) fn optional(&self, file: &str) -> Result<Option<Vec<u8>>> {
        let is_offline = self.remote.as_ref().is_some_and(|remote| remote.hub.is_offline);
        let path = self.find(file).or_else(|error| match &self.remote {
            _ if is_offline => Ok(None),
            // Its vectors could differ from those of another day.
            Some(_) => Err(error.context(format!(
                "cannot tell whether `{}` has a {file}; to go on without, set HF_HUB_OFFLINE=1",
                self.name
            ))),
            None => Err(error),
        })?;
        path.map(|path| {
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
        })
        .transpose()
    }

    fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        ensure!(!file.split('/').any(|part| part == ".."), "`{file}` lies outside the model");
        let Some(remote) = &self.remote else {
            return Ok(Some(Path::new(&self.name).join(file)).filter(|path| path.is_file()));
        };
        let cached = || {
            let [present, absent] = ["snapshots", ".no_exist"]
                .map(|kind| remote.path(kind, file).filter(|path| path.is_file()));
            present.map(Some).or(absent.map(|_| None))
        };
        if let Some(found) = cached() {
            return Ok(found);
        }
        ensure!(!remote.hub.is_offline, "HF_HUB_OFFLINE is set");
        create_folder(&remote.folder)?;
        let waiting =
            || remote.progress.say(&format!("waiting for another download of {}", self.name));
        let _turn = fewlabel_files::lock(&remote.folder.join("download"), waiting)?;
        cached().map_or_else(|| remote.download(&self.name, file), Ok)
    }

    fn advice(&self, file: &str, needed: &[&str], error: &anyhow::Error) -> String {
        let Some(Remote { hub, folder, .. }) = &self.remote else { return format!("{error:#}") };
        format!(
            "cannot fetch {file} of the model {0}: {error:#}\n\
             Copy the folder {1} from a machine that has it into {2}. Or put {3} from {4}/{0} into a folder, and name that as the encoder",
            self.name,
            folder.file_name().unwrap_or_default().display(),
            hub.cache.display(),
            needed.join(", "),
            hub.endpoint.trim_end_matches('/'),
        )
    }
}

impl Remote<'_> {
    fn commit(&self) -> Option<String> {
        self.commit.lock().expect("no panic under the lock").clone()
    }

    fn path(&self, kind: &str, file: &str) -> Option<PathBuf> {
        Some(self.folder.join(kind).join(self.commit()?).join(file))
    }

    fn download(&self, name: &str, file: &str) -> Result<Option<PathBuf>> {
        let (endpoint, known) = (self.hub.endpoint.trim_end_matches('/'), self.commit());
        let url = || {
            format!(
                "{endpoint}/{name}/resolve/{}/{file}",
                self.commit().as_deref().unwrap_or("main")
            )
        };
        // As the hub's own client does. Some mirrors name the commit only in this answer.
        let response = fewlabel_download::head(&url())?;
        let place = |kind| -> Result<PathBuf> {
            let path = self.path(kind, file).context("no commit is known")?;
            create_folder(&path.with_file_name("")).map(|()| path)
        };
        match response.status.as_u16() {
            404 if known.is_some() => {
                return write_atomically(&place(".no_exist")?, b"").map(|()| None);
            }
            // The hub answers so for a name that it does not have.
            401 | 404 if known.is_none() => return Ok(None),
            _ => ensure!(response.status.is_success(), "the server answers {}", response.status),
        }
        if known.is_none() {
            let commit = response.header("x-repo-commit").filter(|commit| is_commit(commit));
            let commit = commit.context("the server names no commit, so it is no model hub")?;
            create_folder(&self.folder.join("refs"))?;
            write_atomically(&self.folder.join("refs/main"), commit.as_bytes())?;
            *self.commit.lock().expect("no panic under the lock") = Some(commit.to_owned());
        }
        let download = fewlabel_download::get(&url())?;
        let (path, size) = (place("snapshots")?, download.size().unwrap_or(0));
        let task = (size >= NOTABLE_BYTES).then(|| {
            self.progress.say(&format!(
                "downloading {file} of {name}, {} MB, into {}",
                size.div_ceil(1_000_000),
                self.hub.cache.display()
            ));
            self.progress.start_download(file, size)
        });
        // The tag of a large file is its SHA-256.
        let tag = response.header("x-linked-etag").or(response.header("etag"));
        let expected =
            tag.map(|tag| tag.trim_matches('"').to_owned()).filter(|tag| tag.len() == 64);
        fill_atomically(&path, |out| {
            let mut digest = Sha256::new();
            download.save(out, MAX_BYTES, |bytes| {
                digest.update(bytes);
                task.iter().for_each(|task| task.advance(bytes.len() as u64));
                Ok(self.progress.check_cancelled()?)
            })?;
            let found = hex::encode(digest.finalize());
            ensure!(
                expected.is_none_or(|expected| expected == found),
                "the download has the wrong checksum"
            );
            Ok(())
        })?;
        Ok(Some(path))
    }
}
