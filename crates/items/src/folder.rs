//! A folder of images, with its subfolders.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageReader};
use ndarray::Array2;
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use crate::scan::Scan;
use crate::{Extent, Items, Names, SIDE, Source, Values};

const ENDINGS: [&str; 7] = ["bmp", "jpeg", "jpg", "png", "tif", "tiff", "webp"];

pub(crate) fn is_image(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

pub(crate) struct FolderSource {
    /// Names are paths from here.
    root: PathBuf,
    entries: Box<dyn Iterator<Item = walkdir::Result<DirEntry>>>,
    extent: Extent,
    dark_lead: i64,
    has_begun: bool,
}

impl FolderSource {
    /// `path` may also be a single image.
    pub fn new(path: &Path, extent: Extent) -> Self {
        let is_shown = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let is_wanted = |entry: &DirEntry| entry.file_type().is_file() && is_image(entry.path());
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        Self {
            root: path.parent().filter(|_| path.is_file()).unwrap_or(path).to_owned(),
            entries: Box::new(
                walk.filter_entry(is_shown)
                    .filter(move |entry| entry.as_ref().map_or(true, is_wanted)),
            ),
            extent,
            dark_lead: 0,
            has_begun: false,
        }
    }
}

impl Source for FolderSource {
    fn next_batch(&mut self) -> Result<Option<Items>> {
        let (mut scans, mut names, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        while names.is_empty()
            && let Some(first) = self.entries.next()
        {
            let mut paths = Vec::new();
            for entry in
                [first].into_iter().chain(&mut self.entries).take(self.extent.rows(SIDE * SIDE))
            {
                match entry {
                    Ok(entry) => paths.push(entry.into_path()),
                    Err(error) => notes.push(format!("left out: {error}")),
                }
                self.extent.check(paths.len(), 1)?;
            }
            let glyphs: Vec<_> = paths
                .par_iter()
                .map(|path| fewlabel_files::reading(path, || glyph(path)))
                .collect();
            for (path, glyph) in paths.iter().zip(glyphs) {
                let name = Vec::from_iter(
                    path.strip_prefix(&self.root)?.iter().map(|part| part.to_string_lossy()),
                )
                .join("/");
                match glyph {
                    Ok(glyph) => {
                        scans.push(glyph);
                        names.push(name);
                    }
                    Err(error) => notes.push(format!(
                        "left out {name}, which cannot be read: {}",
                        error.root_cause()
                    )),
                }
            }
        }
        ensure!(
            std::mem::replace(&mut self.has_begun, true) || !names.is_empty(),
            "it holds no PNG, JPEG, BMP, TIFF or WebP image that can be read\n{}",
            notes.join("\n")
        );
        if names.is_empty() && notes.is_empty() {
            return Ok(None);
        }
        let pixels = Array2::from_shape_vec(
            (names.len(), SIDE * SIDE),
            Scan::settle(scans, &mut self.dark_lead),
        )?;
        Ok(Some(Items { names: Names::Texts(names), notes, ..Values::Images(pixels).into() }))
    }
}

fn glyph(path: &Path) -> Result<Scan> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    ensure!(image.width() > 0 && image.height() > 0, "it has no pixels");
    image.apply_orientation(orientation);
    Ok(Scan::new(image))
}
