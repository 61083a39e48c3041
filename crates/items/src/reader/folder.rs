//! What a folder and its subfolders hold: images, else the parts of a parquet table, else texts.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fewlabel_files::ending;
use walkdir::{DirEntry, WalkDir};

use crate::images::{is_image, looks_like_photos, unread_format};
use crate::{Form, ReadOptions};

const TEXT_ENDINGS: [&str; 3] = ["txt", "text", "md"];

pub(super) enum Found {
    Items(Listing),
    /// Each with its path in the folder.
    Parts(Vec<(String, PathBuf)>),
}

pub(super) struct Listing {
    /// Names are paths from here.
    root: PathBuf,
    pub form: Form,
    /// All files, in order.
    pub files: Box<dyn Iterator<Item = Result<PathBuf, walkdir::Error>> + Send>,
}

impl Listing {
    pub fn name(&self, path: &Path) -> String {
        name_in(&self.root, path)
    }

    pub fn is_item(&self, path: &Path) -> bool {
        if self.form == Form::Texts { is_text(path) } else { is_image(path) }
    }
}

fn is_text(path: &Path) -> bool {
    TEXT_ENDINGS.contains(&&*ending(path))
}

fn name_in(root: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(root).unwrap_or(path).iter();
    Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/")
}

fn walk(path: &Path) -> impl Iterator<Item = Result<PathBuf, walkdir::Error>> + use<> {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    entries
        .filter_entry(move |entry| is_shown(entry) && !is_project(entry))
        .filter(|entry| entry.as_ref().map_or(true, |entry| entry.file_type().is_file()))
        .map(|entry| entry.map(DirEntry::into_path))
}

/// A project inside the folder has contact sheets, which are no items.
fn is_project(entry: &DirEntry) -> bool {
    let is_folder = entry.file_type().is_dir();
    is_folder && entry.depth() > 0 && entry.path().join("project.safetensors").exists()
        || entry.file_name().as_encoded_bytes().ends_with(b".sheet.png")
}

/// `path` may also be a single image.
pub(super) fn survey(path: &Path, options: &ReadOptions) -> Result<Found> {
    let (wanted, listed) = (options.wanted_form(), &options.files);
    let files = || -> Box<dyn Iterator<Item = _> + Send> {
        match listed.is_empty() {
            true => Box::new(walk(path)),
            false => {
                Box::new(Vec::from_iter(listed.iter().map(|file| Ok(path.join(file)))).into_iter())
            }
        }
    };
    let root = path.parent().filter(|_| path.is_file()).unwrap_or(path).to_owned();
    let all = |is_kind: fn(&Path) -> bool| files().flatten().filter(move |file| is_kind(file));
    let has_images =
        || all(|file| is_image(file) || unread_format(file).is_some()).next().is_some();
    let form = match wanted {
        Some(form @ (Form::Glyphs | Form::Photos)) if has_images() => form,
        None if has_images() => {
            if looks_like_photos(&Vec::from_iter(all(is_image))) {
                Form::Photos
            } else {
                Form::Glyphs
            }
        }
        _ => {
            let parts = all(|file| ["parquet", "pq"].contains(&&*ending(file)));
            let parts = Vec::from_iter(parts.map(|part| (name_in(&root, &part), part)));
            match wanted {
                _ if !parts.is_empty() => return Ok(Found::Parts(parts)),
                None | Some(Form::Texts) if all(is_text).next().is_some() => Form::Texts,
                Some(form) => bail!("it holds no {form}"),
                None => bail!("it holds no images, text files or parquet files"),
            }
        }
    };
    Ok(Found::Items(Listing { root, form, files: files() }))
}
