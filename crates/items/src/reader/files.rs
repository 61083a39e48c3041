//! Items from a folder with a file for each: scans of glyphs, photographs or texts.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fewlabel_files::without_panic;
use fewlabel_messages::{Error, Note, Progress, Setting, counted, listed};
use ndarray::Array2;
use rayon::prelude::*;

use super::folder::Listing;
use crate::images::{ImageFile, Scan, as_png, is_common_image, unread_format};
use crate::source::{Extent, Source};
use crate::text::{MAX_TEXT_BYTES, as_utf8, decoded};
use crate::{
    Fingerprint, Form, Input, Items, Names, Photo, ReadOptions, Reading, SIDE, Values, composed,
};

pub(super) struct FileSource {
    listing: Listing,
    options: ReadOptions,
    extent: Extent,
    /// Once it is known.
    is_ink_dark: Option<bool>,
    has_begun: bool,
}

enum Content {
    Scan(Scan),
    Photo(Photo),
    Text(String),
}

impl FileSource {
    pub fn new(listing: Listing, options: &ReadOptions, extent: Extent) -> Self {
        let is_ink_dark = options.settled().map(|like| like.is_ink_dark.unwrap_or(true));
        Self { listing, options: options.clone(), extent, is_ink_dark, has_begun: false }
    }

    /// The next files that hold items. Images in other formats go into `notes`.
    fn next_paths(&mut self, notes: &mut Vec<Note>) -> Result<Vec<PathBuf>> {
        let width = if self.listing.form == Form::Glyphs { SIDE * SIDE } else { 1 };
        let (mut paths, mut unread) = (Vec::new(), BTreeMap::<_, Vec<String>>::new());
        while paths.len() < self.extent.rows(width)
            && let Some(file) = self.listing.files.next()
        {
            match file {
                Ok(path) if self.listing.is_item(&path) => paths.push(path),
                Ok(path) => {
                    if let Some(format) =
                        unread_format(&path).filter(|_| self.listing.form != Form::Texts)
                    {
                        unread.entry(format).or_default().push(self.listing.name(&path));
                    }
                }
                Err(error) => notes.push(format!("left out: {error}").into()),
            }
            self.extent.check(paths.len(), width)?;
        }
        notes.extend(unread.into_iter().map(|(format, names)| {
            let count = counted(names.len(), &format!("{format} image"));
            format!("left out {count}; convert them to JPEG or PNG: {}", listed(names)).into()
        }));
        Ok(paths)
    }

    /// An item for each page.
    fn read(
        form: Form,
        encoding: Option<&str>,
        path: &Path,
    ) -> Result<Vec<Result<(Fingerprint, Content)>>> {
        if form == Form::Texts {
            let text = read_text(path, encoding)?;
            return Ok(vec![Ok((Fingerprint::of(text.as_bytes()), Content::Text(text)))]);
        }
        let file = ImageFile::read(path)?;
        let page = |page| {
            let fingerprint = file.fingerprint(page)?;
            Ok(match form {
                Form::Glyphs => (fingerprint, Content::Scan(Scan::new(file.decode(page, None)?))),
                _ => (fingerprint, Content::Photo(Photo::in_file(path, page, fingerprint))),
            })
        };
        Ok((0..file.pages()).map(page).collect())
    }

    fn values(&mut self, contents: Vec<Content>) -> Result<Values> {
        let (mut scans, mut photos, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        contents.into_iter().for_each(|content| match content {
            Content::Scan(scan) => scans.push(scan),
            Content::Photo(photo) => photos.push(photo),
            Content::Text(text) => texts.push(text),
        });
        Ok(match self.listing.form {
            Form::Glyphs => {
                let is_dark =
                    *self.is_ink_dark.get_or_insert_with(|| Scan::is_ink_mostly_dark(&scans));
                let shape = (scans.len(), SIDE * SIDE);
                let pixels = scans.into_iter().flat_map(|scan| scan.pixels(is_dark));
                Values::Images(Array2::from_shape_vec(shape, pixels.collect())?)
            }
            Form::Photos => Values::Photos(photos),
            _ => Values::Texts(texts),
        })
    }
}

impl Source for FileSource {
    fn next_batch(&mut self, progress: &dyn Progress) -> Result<Option<Items>> {
        let (form, mut notes) = (self.listing.form, Vec::new());
        let (mut names, mut fingerprints, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        while names.is_empty() {
            let paths = self.next_paths(&mut notes)?;
            if paths.is_empty() {
                break;
            }
            let (task, encoding) = (
                progress.start("reading files", paths.len() as u64),
                self.options.encoding.as_deref(),
            );
            let read = |path: &PathBuf| {
                progress.check_cancelled()?;
                task.advance(1);
                Ok(without_panic(|| Self::read(form, encoding, path))
                    .unwrap_or_else(|error| vec![Err(error)]))
            };
            let files = paths.par_iter().map(read).collect::<Result<Vec<_>, Error>>()?;
            for (path, pages) in paths.iter().zip(files) {
                for (page, outcome) in pages.into_iter().enumerate() {
                    let number = if page == 0 { String::new() } else { format!("#{}", page + 1) };
                    let name = self.listing.name(path) + &number;
                    match outcome {
                        Ok((fingerprint, content)) => {
                            names.push(name);
                            fingerprints.push(fingerprint);
                            contents.push(content);
                        }
                        // A wrong encoding would leave out just the texts with accents.
                        Err(error) if error.is::<Error>() => return Err(error).context(name),
                        Err(error) => {
                            notes.push(format!("left out {name}: {}", error.root_cause()).into())
                        }
                    }
                }
            }
        }
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if names.is_empty() {
            let reasons = String::from_iter(notes.iter().take(20).map(|note| format!("\n{note}")));
            ensure!(
                !is_first,
                "it holds no {} that can be read{reasons}",
                if form == Form::Texts { "text" } else { "image" }
            );
            if notes.is_empty() {
                return Ok(None);
            }
        }
        if is_first && form != Form::Texts && self.options.wanted_form().is_none() {
            notes.push(Setting::Features.note(format!("the images look like {form}")));
        }
        let labels_from_folders = self.options.takes_labels_from_folders();
        let label =
            |(row, name): (usize, &String)| Some((row, composed(name.split_once('/')?.0.trim())));
        let labels = Vec::from_iter(
            names.iter().enumerate().filter(|_| labels_from_folders).filter_map(label),
        );
        ensure!(
            !labels.is_empty() || !labels_from_folders || self.options.like.is_some(),
            "it has no subfolders to take labels from"
        );
        let items = Items::new(self.values(contents)?, fingerprints);
        let reading =
            Reading { is_ink_dark: self.is_ink_dark, labels_from_folders, ..items.reading };
        Ok(Some(Items { names: Names::Texts(names), labels, notes, reading, ..items }))
    }
}

fn read_text(path: &Path, encoding: Option<&str>) -> Result<String> {
    let (mut bytes, file) = (Vec::new(), decoded(std::fs::File::open(path)?, encoding)?);
    file.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_TEXT_BYTES, "it is over the limit of {MAX_TEXT_BYTES} bytes");
    Ok(as_utf8(bytes, 1)?.replace("\r\n", "\n").trim().to_owned())
}

/// The file of an item that came from a folder.
pub struct ItemFile {
    pub path: PathBuf,
    pub fingerprint: Fingerprint,
    /// It as a PNG, if the file has other pages too or is of a kind that few programs read.
    pub converted: Option<Vec<u8>>,
}

impl ItemFile {
    /// Of the item `name` of `input`, which now lies at `root`.
    pub fn open(input: &Input, root: &Path, name: &str, form: Form) -> Result<Self> {
        let page = name
            .rsplit_once('#')
            .and_then(|(file, page)| Some((file, page.parse::<usize>().ok()?.checked_sub(1)?)));
        let (file, page) = page.unwrap_or((name, 0));
        let path = if root.is_file() { root.to_owned() } else { root.join(file) };
        let (fingerprint, converted) = fewlabel_files::reading(&path, || {
            if form == Form::Texts {
                return Ok((
                    Fingerprint::of(
                        read_text(&path, input.options.encoding.as_deref())?.as_bytes(),
                    ),
                    None,
                ));
            }
            let file = ImageFile::read(&path)?;
            let converted = (file.pages() > 1 || !is_common_image(&path))
                .then(|| as_png(&file.decode(page, None)?));
            Ok((file.fingerprint(page)?, converted.transpose()?))
        })?;
        Ok(Self { path, fingerprint, converted })
    }
}
