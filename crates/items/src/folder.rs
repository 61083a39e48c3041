//! A folder of images, with its subfolders.

use std::path::Path;

use anyhow::{Result, ensure};
use image::{DynamicImage, ImageDecoder, ImageReader};
use ndarray::Array2;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::scan::Scan;
use crate::{Items, Names, SIDE, Values, check_size};

const ENDINGS: [&str; 7] = ["bmp", "jpeg", "jpg", "png", "tif", "tiff", "webp"];

pub(crate) fn is_image(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

pub(crate) fn read(folder: &Path) -> Result<Items> {
    let (mut paths, mut notes) = (Vec::new(), Vec::new());
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_image(entry.path()) => {
                paths.push(entry.into_path())
            }
            Ok(_) => {}
            Err(error) => notes.push(format!("left out: {error}")),
        }
        check_size(paths.len(), 1)?;
    }
    let glyphs: Vec<_> = paths.par_iter().map(|path| glyph(path)).collect();
    let (mut scans, mut names) = (Vec::new(), Vec::new());
    for (path, glyph) in paths.iter().zip(glyphs) {
        let parts: Vec<_> =
            path.strip_prefix(folder)?.iter().map(|part| part.to_string_lossy()).collect();
        match glyph {
            Ok(glyph) => {
                scans.push(glyph);
                names.push(parts.join("/"));
            }
            Err(error) => {
                notes.push(format!("left out {}, which cannot be read: {error}", parts.join("/")))
            }
        }
    }
    ensure!(
        !names.is_empty(),
        "it holds no PNG, JPEG, BMP, TIFF or WebP image that can be read\n{}",
        notes.join("\n")
    );
    Ok(Items { notes, ..named(scans, names)? })
}

pub(crate) fn read_one(path: &Path) -> Result<Items> {
    named(vec![glyph(path)?], vec![path.file_name().unwrap_or_default().to_string_lossy().into()])
}

fn named(scans: Vec<Scan>, names: Vec<String>) -> Result<Items> {
    let images =
        Values::Images(Array2::from_shape_vec((names.len(), SIDE * SIDE), Scan::settle(scans))?);
    Ok(Items { names: Names::Texts(names), ..images.into() })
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
