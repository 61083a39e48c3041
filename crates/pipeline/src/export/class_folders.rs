//! A subfolder for each class, as torchvision's `ImageFolder` reads it. The user's files are only
//! read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use fewlabel_files::{behind_links, create_folder, hidden_beside};
use fewlabel_items::{Form, Format, Input, Values, as_png, glyph_image};
use fewlabel_messages::{Progress, Setting, require};
use rayon::prelude::*;

use super::ExportOptions;
use super::manifest::Manifest;
use super::safe_names::SafeNames;
use crate::corpus::InputFiles;
use crate::{Corpus, Predicted};

/// What an item becomes.
enum Content {
    File(PathBuf),
    /// With its ending.
    Made(Vec<u8>, &'static str),
}

pub(super) fn write(
    corpus: &Corpus,
    predicted: &[Predicted],
    rows: &[usize],
    path: &Path,
    options: &ExportOptions,
    progress: &dyn Progress,
) -> Result<()> {
    let form = corpus.reading.form;
    ensure!(
        !matches!(form, Form::Vectors | Form::Table),
        "the items are {form}, which are no files; export them to a table, such as a .csv"
    );
    ensure!(
        !corpus.reading.is_partial,
        "the project is from an older fewlabel, which did not record its files. Run `fewlabel fit` on them once more; its labels stay"
    );
    let folder: PathBuf = std::path::absolute(behind_links(path))?.components().collect();
    let inside = corpus.inputs.iter().find(|input| {
        input.format == Format::Files
            && behind_links(&folder.with_file_name("")).starts_with(behind_links(&input.path))
    });
    if let Some(input) = inside {
        bail!(
            "{} lies within the input {}, where another fit would take its files for items",
            path.display(),
            input.path.display()
        );
    }
    create_folder(&folder.with_file_name(""))?;
    let _turn = fewlabel_files::lock(&folder, || {})?;
    Manifest::check_replaceable(&folder)?;
    let [draft, previous] =
        ["fewlabel-new", "fewlabel-old"].map(|ending| hidden_beside(&folder, ending));
    let (draft, previous) = (draft?, previous?);
    let clear =
        |folder: &Path| if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) };
    clear(&draft).and_then(|()| clear(&previous))?;
    let swap = || -> Result<()> {
        fill(corpus, predicted, rows, &draft, options, progress)?;
        Manifest::check_replaceable(&folder)?;
        if folder.exists() {
            std::fs::rename(&folder, &previous)?;
        }
        Ok(std::fs::rename(&draft, &folder)?)
    };
    swap()
        .inspect_err(|_| drop(clear(&draft)))
        .with_context(|| format!("cannot export to {}", path.display()))?;
    Ok(clear(&previous)?)
}

fn fill(
    corpus: &Corpus,
    predicted: &[Predicted],
    rows: &[usize],
    folder: &Path,
    options: &ExportOptions,
    progress: &dyn Progress,
) -> Result<()> {
    create_folder(folder)?;
    let (mut names, mut classes) = (SafeNames::default(), BTreeMap::new());
    for label in BTreeSet::from_iter(rows.iter().filter_map(|&row| predicted[row].label)) {
        let name = names.claim(label, "");
        if name != label {
            progress.say(&format!("the class `{label}` has the folder `{name}`"));
        }
        create_folder(&folder.join(&name))?;
        classes.insert(label, (name, SafeNames::default()));
    }
    let task = progress.start("exporting", rows.len() as u64);
    for (input, span) in corpus.spans() {
        let own = Vec::from_iter(rows.iter().copied().filter(|row| span.contains(row)));
        let source = Source::new(corpus, input, span.start, options)?;
        for rows in own.chunks(64 * rayon::current_num_threads()) {
            progress.check_cancelled()?;
            let contents: Vec<Result<Content>> =
                rows.par_iter().map(|&row| source.content(row)).collect();
            let mut placed = Vec::new();
            for (&row, content) in rows.iter().zip(contents) {
                let Some((class, names)) =
                    predicted[row].label.and_then(|label| classes.get_mut(label))
                else {
                    continue;
                };
                let (name, content) = (corpus.register.names.of(row), content?);
                let own = if input.format == Format::Files {
                    name.rsplit('/').next().unwrap_or(&name)
                } else {
                    &name
                };
                let (stem, ending) = match &content {
                    Content::File(_) => own.split_at(own.rfind('.').unwrap_or(own.len())),
                    Content::Made(_, ending) => (own, *ending),
                };
                placed.push((folder.join(&*class).join(names.claim(stem, ending)), content));
            }
            placed.par_iter().try_for_each(|(path, content)| {
                content
                    .write(path, options.links)
                    .with_context(|| format!("cannot write {}", path.display()))
            })?;
            task.advance(rows.len() as u64);
        }
    }
    Manifest::write(
        folder,
        classes.into_iter().map(|(label, class)| (class.0, label.to_owned())).collect(),
    )
}

impl Content {
    fn write(&self, path: &Path, links: bool) -> std::io::Result<()> {
        match self {
            #[cfg(unix)]
            Self::File(original) if links => {
                std::os::unix::fs::symlink(std::path::absolute(original)?, path)
            }
            #[cfg(windows)]
            Self::File(original) if links => {
                std::os::windows::fs::symlink_file(std::path::absolute(original)?, path)
            }
            Self::File(original) => std::fs::copy(original, path).map(drop),
            Self::Made(bytes, _) => std::fs::write(path, bytes),
        }
    }
}

/// Where the items of one input come from.
struct Source<'a> {
    corpus: &'a Corpus,
    input: &'a Input,
    first_row: usize,
    files: InputFiles<'a>,
    /// The photographs of an array.
    photos: Option<Values>,
}

impl<'a> Source<'a> {
    fn new(
        corpus: &'a Corpus,
        input: &'a Input,
        first_row: usize,
        options: &'a ExportOptions,
    ) -> Result<Self> {
        let places =
            Vec::from_iter(options.sources.iter().chain([&input.path]).map(PathBuf::as_path));
        let read = |place: &&Path| {
            Input { path: place.into(), ..input.clone() }.read_again(&corpus.reading).ok()
        };
        let is_array = corpus.reading.form == Form::Photos && input.format != Format::Files;
        let photos = places.iter().filter(|_| is_array).find_map(read);
        require!(photos.is_some() || !is_array, Setting::Source => "{} is gone, or has changed since the fit", input.path.display());
        let files = InputFiles::new(corpus, input, first_row, places);
        Ok(Self { corpus, input, first_row, files, photos })
    }

    fn content(&self, row: usize) -> Result<Content> {
        if self.input.format == Format::Files {
            let file = self.files.open(row)?;
            return Ok(file
                .converted
                .map_or(Content::File(file.path), |png| Content::Made(png, ".png")));
        }
        Ok(match (&self.photos, self.corpus.contents.values.get()?) {
            (Some(Values::Photos(photos)), _) => Content::Made(
                as_png(&photos[row - self.first_row].pixels(u32::MAX)?.into())?,
                ".png",
            ),
            (_, Some(Values::Images(pixels))) => Content::Made(
                as_png(&glyph_image(fewlabel_nn::vector::row(pixels.view(), row)))?,
                ".png",
            ),
            (_, Some(Values::Texts(texts))) => Content::Made(texts[row].clone().into(), ".txt"),
            _ => bail!("the project is damaged"),
        })
    }
}
