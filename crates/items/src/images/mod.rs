//! Image files, as scans of glyphs and as photographs.

mod file;
mod kind;
mod photo;
pub(crate) mod scan;
mod tiff_pages;

use std::path::Path;

use fewlabel_files::ending;
use image::{DynamicImage, GrayImage, ImageFormat};
use ndarray::Array2;
use rayon::prelude::*;

pub(crate) use file::ImageFile;
pub(crate) use kind::{are_photos, looks_like_photos};
pub use photo::{Photo, Prepared};
pub(crate) use scan::Scan;

use crate::SIDE;

const ENDINGS: &str =
    "bmp dib gif jfif jif jpe jpeg jpg pam pbm pgm pjp pjpeg png pnm ppm tif tiff webp";
/// Those that torchvision's `ImageFolder` takes.
const COMMON_ENDINGS: &str = "bmp jpeg jpg pgm png ppm tif tiff webp";
const UNREAD: [(&str, &str); 9] = [
    ("AVIF", "avif"),
    ("DICOM", "dcm dicom"),
    ("HEIC", "heic heif hif"),
    ("JPEG 2000", "j2c j2k jp2 jpf jpx"),
    ("JPEG XL", "jxl"),
    ("Photoshop or GIMP", "psd xcf"),
    ("camera raw", "3fr arw cr2 cr3 crw dng nef nrw orf pef raf raw rw2 srw"),
    ("other", "dds exr fits hdr ico jxr pcx qoi tga"),
    ("vector", "emf eps svg wmf"),
];

pub(crate) fn is_image(path: &Path) -> bool {
    is_among(path, ENDINGS)
}

pub(crate) fn is_common_image(path: &Path) -> bool {
    is_among(path, COMMON_ENDINGS)
}

/// The name of a format of images that is not read.
pub(crate) fn unread_format(path: &Path) -> Option<&'static str> {
    UNREAD.into_iter().find(|format| is_among(path, format.1)).map(|format| format.0)
}

fn is_among(path: &Path, endings: &str) -> bool {
    let own = ending(path);
    endings.split(' ').any(|known| known == own)
}

/// Swaps the rows and the columns of each glyph.
pub fn transpose_glyphs(glyphs: &mut Array2<u8>) {
    let side = if glyphs.is_empty() { SIDE } else { glyphs.ncols().isqrt() };
    glyphs.as_slice_mut().expect("a contiguous matrix").par_chunks_mut(side * side).for_each(
        |glyph| {
            (0..side).for_each(|y| (0..y).for_each(|x| glyph.swap(y * side + x, x * side + y)));
        },
    );
}

/// Dark on light, as people expect it.
pub fn glyph_image(glyph: &[u8]) -> DynamicImage {
    GrayImage::from_fn(SIDE as u32, SIDE as u32, |x, y| {
        [u8::MAX - glyph[y as usize * SIDE + x as usize]].into()
    })
    .into()
}

pub fn as_png(image: &DynamicImage) -> anyhow::Result<Vec<u8>> {
    let mut file = std::io::Cursor::new(Vec::new());
    image.write_to(&mut file, ImageFormat::Png)?;
    Ok(file.into_inner())
}
