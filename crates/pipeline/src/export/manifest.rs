//! The record by which an exported folder is known as ours, and as untouched.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const FILE: &str = ".fewlabel-export.json";
const FORMAT: u32 = 1;
/// What a look at a folder leaves in it.
const LITTER: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    /// For each subfolder, its label.
    pub classes: BTreeMap<String, String>,
    /// For each path in the folder, what [`mark`] gives.
    files: BTreeMap<String, String>,
}

/// A link's target, or a file's checksum.
fn mark(path: &Path) -> std::io::Result<String> {
    match path.read_link() {
        Ok(target) => Ok(target.to_string_lossy().into_owned()),
        Err(_) => fewlabel_files::checksum(File::open(path)?),
    }
}

/// The names in `folder`, and after each subfolder those in it.
fn entries(folder: &Path) -> Result<Vec<String>> {
    let names = |folder: &Path| -> Result<Vec<String>> {
        let all = folder
            .read_dir()?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<Result<Vec<_>>>()?;
        Ok(all
            .into_iter()
            .filter(|name| name != FILE && !LITTER.contains(&name.as_str()))
            .collect())
    };
    let mut all = Vec::new();
    for name in names(folder)? {
        let path = folder.join(&name);
        let inner = if path.is_dir() && !path.is_symlink() { names(&path)? } else { Vec::new() };
        all.extend(
            [name.clone()].into_iter().chain(inner.iter().map(|inner| format!("{name}/{inner}"))),
        );
    }
    Ok(all)
}

impl Manifest {
    /// Records all that is in `folder`.
    pub fn write(folder: &Path, classes: BTreeMap<String, String>) -> Result<()> {
        let files = entries(folder)?.into_par_iter().filter(|name| !classes.contains_key(name));
        let files = files
            .map(|name| Ok((name.clone(), mark(&folder.join(name))?)))
            .collect::<Result<_>>()?;
        Ok(std::fs::write(
            folder.join(FILE),
            serde_json::to_vec_pretty(&Self { format: FORMAT, classes, files })?,
        )?)
    }

    /// Fails unless `folder` is missing, empty, or an export in which nothing was added, moved,
    /// changed or deleted. Each of those is somebody's work.
    pub fn check_replaceable(folder: &Path) -> Result<()> {
        if !folder.exists() {
            return Ok(());
        }
        let found = entries(folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let own = std::fs::read(folder.join(FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let change = match own.filter(|own| own.format == FORMAT) {
            _ if found.is_empty() => return Ok(()),
            None => bail!(
                "{} is not empty and is no export of fewlabel, so it is left as it is",
                folder.display()
            ),
            Some(own) => {
                let is_changed = |(name, own): &(&String, &String)| {
                    mark(&folder.join(name)).ok().as_ref() != Some(own)
                };
                let foreign = found
                    .into_iter()
                    .find(|name| !own.classes.contains_key(name) && !own.files.contains_key(name));
                foreign.or_else(|| {
                    own.files.par_iter().find_first(is_changed).map(|file| file.0.clone())
                })
            }
        };
        match change {
            Some(name) => bail!(
                "{} has been changed since it was exported, at `{name}`, and is left as it is. Move it away, or choose another name",
                folder.display()
            ),
            None => Ok(()),
        }
    }
}
