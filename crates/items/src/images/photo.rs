//! A photograph stays in its file until an encoder asks for its pixels.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ExtendedColorType, RgbaImage};
use serde::{Deserialize, Serialize};

use super::{ImageFile, as_png};
use crate::Fingerprint;
use crate::arrays::PhotoArray;

/// The longer side.
const THUMBNAIL_SIDE: u32 = 256;
const THUMBNAIL_QUALITY: u8 = 80;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Photo {
    place: Place,
    fingerprint: Fingerprint,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Place {
    File {
        /// Unlike a path, it can be serialised whatever its bytes are.
        path: OsString,
        page: usize,
    },
    /// A PNG of an array's item.
    Copy(OsString),
    #[serde(skip)]
    Array { array: Arc<PhotoArray>, row: usize },
    /// Only its vector and its thumbnail are left.
    Encoded,
}

pub struct Prepared {
    /// The central square, as red, green, blue and a fourth byte for each pixel.
    pub square: Vec<u8>,
    /// The whole image as a small JPEG, if it was asked for.
    pub thumbnail: Vec<u8>,
}

impl PartialEq for Photo {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl Photo {
    pub(crate) fn in_file(path: &Path, page: usize, fingerprint: Fingerprint) -> Self {
        Self { place: Place::File { path: path.into(), page }, fingerprint }
    }

    pub(crate) fn in_array(array: Arc<PhotoArray>, row: usize, fingerprint: Fingerprint) -> Self {
        Self { place: Place::Array { array, row }, fingerprint }
    }

    /// One that a project has encoded, and whose pixels are not needed again.
    pub fn encoded(fingerprint: Fingerprint) -> Self {
        Self { place: Place::Encoded, fingerprint }
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// One that can be serialised for another process. An array's item is written to `spare` for that.
    pub fn for_others(&self, spare: &Path) -> Result<Self> {
        let place = match &self.place {
            Place::File { path, page } => {
                Place::File { path: std::path::absolute(path)?.into(), page: *page }
            }
            _ => match self.pixels(0) {
                Ok(pixels) => {
                    std::fs::write(spare, as_png(&pixels.into())?)
                        .with_context(|| format!("cannot write {}", spare.display()))?;
                    Place::Copy(spare.into())
                }
                Err(_) => Place::Encoded,
            },
        };
        Ok(Self { place, fingerprint: self.fingerprint })
    }

    /// Upright and opaque. A large JPEG comes smaller, but with at least `least_side`.
    pub fn pixels(&self, least_side: u32) -> Result<RgbaImage> {
        fewlabel_files::without_panic(|| match &self.place {
            Place::File { path, page } => {
                let file = ImageFile::read(path.as_ref())?;
                ensure!(
                    file.fingerprint(*page)? == self.fingerprint,
                    "it changed while it was being read"
                );
                Ok(opaque(file.decode(*page, Some(least_side))?))
            }
            Place::Copy(path) => Ok(ImageFile::read(path.as_ref())?.decode(0, None)?.into_rgba8()),
            Place::Array { array, row } => Ok(opaque(array.image(*row)?.into())),
            Place::Encoded => anyhow::bail!("its pixels are not in the project"),
        })
    }

    /// The square has `side` pixels, and is resized as Pillow's bicubic filter does it.
    pub fn prepare(&self, side: u32, with_thumbnail: bool) -> Result<Prepared> {
        let image = self.pixels(side)?;
        let (width, height) = (f64::from(image.width()), f64::from(image.height()));
        let short = width.min(height);
        let (left, top) = ((width - short) / 2.0, (height - short) / 2.0);
        let square = if short < f64::from(side) {
            // The library would round after the columns, and Pillow does after the rows. DINOv2 has
            // learnt from Pillow's enlargements, and sees the difference.
            let rows = bicubic().crop(left, 0.0, short, height);
            let wide = resized(&image, (side, image.height()), &rows)?;
            resized(&wide, (side, side), &bicubic().crop(0.0, top, side.into(), short))
        } else {
            resized(&image, (side, side), &bicubic().crop(left, top, short, short))
        }?
        .into_raw();
        let mut thumbnail = Vec::new();
        if with_thumbnail {
            let small = DynamicImage::from(shrunk(image, THUMBNAIL_SIDE)?).into_rgb8();
            let mut encoder = JpegEncoder::new_with_quality(&mut thumbnail, THUMBNAIL_QUALITY);
            encoder.encode(&small, small.width(), small.height(), ExtendedColorType::Rgb8)?;
        }
        Ok(Prepared { square, thumbnail })
    }
}

fn bicubic() -> ResizeOptions {
    ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom)).use_alpha(false)
}

fn resized(
    image: &RgbaImage,
    (width, height): (u32, u32),
    options: &ResizeOptions,
) -> Result<RgbaImage> {
    let source = ImageRef::new(image.width(), image.height(), image, PixelType::U8x4)?;
    let mut target = Image::new(width, height, PixelType::U8x4);
    Resizer::new().resize(&source, &mut target, options)?;
    RgbaImage::from_raw(width, height, target.into_vec()).context("a whole image")
}

/// With no side over `most`.
pub(super) fn shrunk(image: RgbaImage, most: u32) -> Result<RgbaImage> {
    let longer = image.width().max(image.height());
    let side = |side: u32| (u64::from(side) * u64::from(most)).div_ceil(longer.into()) as u32;
    if longer <= most {
        Ok(image)
    } else {
        resized(&image, (side(image.width()), side(image.height())), &bicubic())
    }
}

/// In 8 bits, on white. What is white itself goes on black.
pub(super) fn opaque(image: DynamicImage) -> RgbaImage {
    let has_alpha = image.has_alpha();
    let mut image = match image {
        // A 16-bit file often uses only 10 or 12 of its bits.
        DynamicImage::ImageLuma16(_) | DynamicImage::ImageRgb16(_) => {
            let mut deep = image.into_rgb16();
            let unused = deep.iter().max().map_or(0, |white| white.leading_zeros().min(8));
            deep.iter_mut().for_each(|shade| *shade <<= unused);
            DynamicImage::from(deep).into_rgba8()
        }
        image => image.into_rgba8(),
    };
    if has_alpha && image.pixels().fold(u8::MAX, |least, pixel| least.min(pixel[3])) < u8::MAX {
        let is_white = image
            .pixels()
            .all(|pixel| pixel[3] == 0 || pixel.0[..3].iter().all(|&shade| shade > 240));
        let ground = if is_white { 0 } else { 255 };
        for pixel in image.pixels_mut() {
            let opacity = u32::from(std::mem::replace(&mut pixel[3], u8::MAX));
            let blend = |shade: &mut u8| {
                *shade = ((u32::from(*shade) * opacity + ground * (255 - opacity)) / 255) as u8
            };
            pixel.0[..3].iter_mut().for_each(blend);
        }
    }
    image
}
