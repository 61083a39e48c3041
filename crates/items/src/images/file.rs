//! From the bytes of an image file to upright pixels.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};

use super::tiff_pages;
use crate::Fingerprint;

const MAX_BYTES: u64 = 1 << 30;
const MAX_PIXELS: u64 = 250_000_000;
/// With the eighths that each leaves.
const SCALES: [(usize, JpegScale); 3] =
    [(1, JpegScale::Eighth), (2, JpegScale::Quarter), (4, JpegScale::Half)];

pub(crate) struct ImageFile {
    bytes: Vec<u8>,
    format: ImageFormat,
    /// For a TIFF: where the directory of each page is.
    pages: Vec<u64>,
}

pub(super) fn check_size(width: u32, height: u32) -> Result<()> {
    let pixels = u64::from(width) * u64::from(height);
    ensure!(pixels > 0, "it has no pixels");
    ensure!(
        pixels <= MAX_PIXELS,
        "it has {width} x {height} pixels, and the limit is {MAX_PIXELS}"
    );
    Ok(())
}

impl ImageFile {
    pub fn read(path: &Path) -> Result<Self> {
        ensure!(path.metadata()?.len() <= MAX_BYTES, "it is over the limit of {MAX_BYTES} bytes");
        let bytes = std::fs::read(path)?;
        let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
        let format = format.context("it is not a JPEG, PNG, TIFF, WebP, GIF, BMP or PGM image")?;
        let pages = if format == ImageFormat::Tiff { tiff_pages::find(&bytes)? } else { vec![0] };
        Ok(Self { bytes, format, pages })
    }

    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    /// A TIFF's page is known by its pixels, so that it stays itself when the other pages change.
    pub fn fingerprint(&self, page: usize) -> Result<Fingerprint> {
        Ok(match self.format {
            ImageFormat::Tiff => {
                let image = self.decode(page, None)?;
                Fingerprint::of_parts(&[&image.width().to_le_bytes(), image.as_bytes()])
            }
            _ => Fingerprint::of(&self.bytes),
        })
    }

    /// With `least_side`, a large JPEG is decoded at a fraction of its size.
    pub fn decode(&self, page: usize, least_side: Option<u32>) -> Result<DynamicImage> {
        match (self.format, least_side) {
            (ImageFormat::Tiff, _) => tiff_pages::decode(
                &self.bytes,
                *self.pages.get(page).context("it has lost a page")?,
            ),
            (ImageFormat::Jpeg, Some(side)) => reduced_jpeg(&self.bytes, side as usize),
            (format, _) => upright(ImageReader::with_format(Cursor::new(&self.bytes), format)),
        }
    }
}

pub(super) fn upright(
    mut reader: ImageReader<impl std::io::BufRead + std::io::Seek>,
) -> Result<DynamicImage> {
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(16 * MAX_PIXELS);
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    check_size(width, height)?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn reduced_jpeg(bytes: &[u8], least_side: usize) -> Result<DynamicImage> {
    let most = usize::from(u16::MAX);
    let options =
        DecoderOptions::default().set_strict_mode(false).set_max_width(most).set_max_height(most);
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(bytes), options);
    decoder.decode_headers()?;
    let info = decoder.info().context("it has no header")?;
    check_size(info.width.into(), info.height.into())?;
    let colours = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        Some(ColorSpace::YCbCr) if !info.sof.is_lossless() => ColorSpace::RGBA,
        _ => return upright(ImageReader::with_format(Cursor::new(bytes), ImageFormat::Jpeg)),
    };
    // Resizing from under twice the size would keep traces of the reduced blocks.
    let short = usize::from(info.width.min(info.height));
    let scale = SCALES.into_iter().find(|scale| short * scale.0 >= 8 * 2 * least_side);
    decoder.set_options(
        options.jpeg_set_out_colorspace(colours).jpeg_set_scale(scale.map(|scale| scale.1)),
    );
    let pixels = decoder.decode()?;
    let (width, height) = decoder.output_dimensions().context("it has no header")?;
    let image = match colours {
        ColorSpace::Luma => {
            GrayImage::from_raw(width as u32, height as u32, pixels).map(DynamicImage::from)
        }
        _ => RgbaImage::from_raw(width as u32, height as u32, pixels).map(DynamicImage::from),
    };
    let mut image = image.context("it is cut short")?;
    let orientation = decoder.exif().and_then(|exif| Orientation::from_exif_chunk(exif));
    image.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(image)
}
