//! The pages of a TIFF, and the kinds of them that scanners write and `image` does not take.

use std::io::Cursor;

use anyhow::{Context, Result, anyhow, bail};
use image::{DynamicImage, GrayAlphaImage, ImageBuffer, ImageFormat, ImageReader, Luma, RgbImage};
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

use super::file::{check_size, upright};

const MAX_PAGES: usize = 10_000;
/// The bits of `NewSubfileType` that mark a thumbnail or a mask.
const NOT_A_PAGE: u32 = 0b101;
const PALETTE: u32 = 3;
const CONVERT: &str = "convert it to PNG";

type Tiff<'a> = Decoder<Cursor<&'a [u8]>>;

fn tag(decoder: &mut Tiff, tag: Tag) -> Option<u32> {
    decoder.find_tag_unsigned(tag).ok().flatten()
}

/// Where the directory of each page is.
pub(super) fn find(bytes: &[u8]) -> Result<Vec<u64>> {
    let (mut decoder, mut pages) = (Decoder::new(Cursor::new(bytes))?, Vec::new());
    loop {
        if pages.is_empty() || tag(&mut decoder, Tag::NewSubfileType).unwrap_or(0) & NOT_A_PAGE == 0
        {
            pages.push(decoder.ifd_pointer().context("it has no directory")?.0);
        }
        if !decoder.more_images() {
            return Ok(pages);
        } else if pages.len() == MAX_PAGES {
            bail!("it has more than the limit of {MAX_PAGES} pages");
        }
        decoder.next_image()?;
    }
}

/// The page whose directory is at `place`.
pub(super) fn decode(bytes: &[u8], place: u64) -> Result<DynamicImage> {
    let page = || starting_at(bytes, place);
    let mut decoder = Decoder::new(page())?;
    let mut tag = |tag| decoder.find_tag_unsigned::<u32>(tag).ok().flatten();
    let (compression, fill_order) = (tag(Tag::Compression).unwrap_or(1), tag(Tag::FillOrder));
    match (compression, tag(Tag::PhotometricInterpretation)) {
        (2 | 3, _) => bail!("it is a fax TIFF (CCITT RLE or Group 3); {CONVERT}"),
        (6, _) => bail!("it is a TIFF with old-style JPEG inside; {CONVERT}"),
        (_, Some(PALETTE)) => bail!("it is a TIFF with a palette; {CONVERT}"),
        // The library ignores this tag, and would give noise.
        _ if fill_order == Some(2) => {
            bail!("it is a fax TIFF with its bits in reverse order; {CONVERT}")
        }
        _ => {}
    }
    let (width, height) = decoder.dimensions()?;
    check_size(width, height)?;
    let kind = decoder.colortype().ok();
    let unread = || {
        anyhow!(
            "it is a kind of TIFF that is not read ({kind:?}, compression {compression}); {CONVERT}"
        )
    };
    let is_rare = matches!(
        kind,
        Some(
            ColorType::Gray(32)
                | ColorType::YCbCr(8)
                | ColorType::Multiband { num_samples: 2, bit_depth: 8 }
        )
    );
    if !is_rare {
        let decoded = upright(ImageReader::with_format(page(), ImageFormat::Tiff));
        return decoded.map_err(|error| match error.downcast_ref() {
            Some(image::ImageError::Unsupported(_)) => unread(),
            _ => error,
        });
    }
    let turn = decoder
        .find_tag_unsigned(Tag::Orientation)?
        .and_then(image::metadata::Orientation::from_exif);
    let image: Option<DynamicImage> = match (kind, decoder.read_image().map_err(|_| unread())?) {
        (_, DecodingResult::F32(shades)) => {
            let (low, high) = shades
                .iter()
                .fold((0.0_f32, 0.0_f32), |(low, high), &shade| (low.min(shade), high.max(shade)));
            let shades = shades.iter().map(|shade| ((shade - low) / (high - low) * 65535.0) as u16);
            ImageBuffer::<Luma<u16>, Vec<u16>>::from_raw(width, height, shades.collect())
                .map(Into::into)
        }
        (Some(ColorType::YCbCr(_)), DecodingResult::U8(pixels)) => RgbImage::from_raw(
            width,
            height,
            pixels.as_chunks().0.iter().flat_map(as_rgb).collect(),
        )
        .map(Into::into),
        (_, DecodingResult::U8(pixels)) => {
            GrayAlphaImage::from_raw(width, height, pixels).map(Into::into)
        }
        _ => None,
    };
    let mut image = image.ok_or_else(unread)?;
    turn.into_iter().for_each(|turn| image.apply_orientation(turn));
    Ok(image)
}

/// By ITU-R BT.601, at full range.
fn as_rgb(pixel: &[u8; 3]) -> [u8; 3] {
    let [luma, blue, red] = pixel.map(f32::from);
    let (blue, red) = (blue - 128.0, red - 128.0);
    [1.402 * red, -0.344_136 * blue - 0.714_136 * red, 1.772 * blue]
        .map(|shift| (luma + shift).round() as u8)
}

/// The file with a header that points to the directory at `place`, since `image` reads only the
/// first page.
fn starting_at(bytes: &[u8], place: u64) -> Repointed<'_> {
    let (is_big, is_little) = (bytes[2..4].contains(&43), bytes[0] == b'I');
    let size = if is_big { 8 } else { 4 };
    let mut pointer = place.to_le_bytes()[..size].to_vec();
    if !is_little {
        pointer.reverse();
    }
    Repointed { header: [&bytes[..size], &pointer].concat(), file: Cursor::new(bytes) }
}

/// Reads `file`, but with `header` in place of its first bytes. A copy for each page would take
/// time by the square of the pages.
struct Repointed<'a> {
    header: Vec<u8>,
    file: Cursor<&'a [u8]>,
}

impl std::io::BufRead for Repointed<'_> {
    fn fill_buf(&mut self) -> std::io::Result<&[u8]> {
        match self.header.get(self.file.position() as usize..) {
            Some(rest) if !rest.is_empty() => Ok(rest),
            _ => self.file.fill_buf(),
        }
    }

    fn consume(&mut self, count: usize) {
        self.file.consume(count);
    }
}

impl std::io::Read for Repointed<'_> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        use std::io::BufRead;
        self.fill_buf()?.read(out).inspect(|&count| self.consume(count))
    }
}

impl std::io::Seek for Repointed<'_> {
    fn seek(&mut self, to: std::io::SeekFrom) -> std::io::Result<u64> {
        self.file.seek(to)
    }
}
