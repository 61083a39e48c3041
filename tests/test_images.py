"""Images as other programs save them."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

CHANCE = np.random.default_rng(0)


def glyph(letter, side=64, ink=0, paper=255, mode="L"):
    image = Image.new(mode, (side, side), paper)
    font = ImageFont.load_default(side * 0.8)
    ImageDraw.Draw(image).text(
        (side / 2, side / 2), letter, ink, font, "mm", stroke_width=side // 40
    )
    return image


def noisy(image, deviation):
    pixels = np.asarray(image)
    return Image.fromarray(
        (pixels + CHANCE.normal(0, deviation, pixels.shape)).clip(0, 255).astype("u1")
    )


def blotches(side, mode):
    cells = Image.fromarray(CHANCE.integers(0, 200, (7, 7, 3), "u1")).convert(mode)
    return cells.resize((side, side), Image.Resampling.BICUBIC)


def on_white_paper(_):
    page, mask = Image.new("RGB", (128, 128), "white"), Image.new("L", (80, 80))
    ImageDraw.Draw(mask).ellipse((0, CHANCE.integers(20), 79, 79), 255)
    page.paste(blotches(80, "RGB"), (24, 24), mask)
    return page


def barred_plate(_):
    """Bright strips between dark bars, as a solar cell has. Each is as thin as a stroke."""
    shade = np.minimum(np.arange(96), np.arange(96)[::-1]).clip(0, 14) / 14
    pixels = 170 * np.outer(shade, shade)
    pixels[30:34] = pixels[62:66] = 80
    return noisy(Image.fromarray(pixels.astype(np.uint8)), 3)


def tinted_scan(letter):
    scan = glyph(letter, 120, (40, 50, 130), (225, 205, 160), "RGB")
    return noisy(scan.filter(ImageFilter.GaussianBlur(1.2)), 14)


def embedded(fewlabel, tmp_path, source):
    said = fewlabel(f"embed {source} --features pixels -o out.parquet")
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    return dict(zip(table["item"], np.array(table["embedding"]), strict=True)), said


@pytest.mark.parametrize(
    "make, kind",
    [
        (tinted_scan, "glyphs"),
        (lambda letter: glyph(letter, 40, 255, 0), "glyphs"),
        (lambda _: blotches(28, "L"), "glyphs"),
        (lambda _: blotches(28, "RGB"), "photographs"),
        (lambda _: noisy(blotches(100, "L"), 5), "photographs"),
        (on_white_paper, "photographs"),
        (barred_plate, "photographs"),
    ],
)
def test_glyphs_are_told_from_photographs(fewlabel, tmp_path, make, kind):
    images = [make(letter) for letter in "ABCKMSaegx2478"]
    (tmp_path / "files").mkdir()
    for number, image in enumerate(images):
        image.save(tmp_path / "files" / f"{number}.png")
    np.save(tmp_path / "array.npy", np.stack(images))
    # The missing vectors end the fit once it has read the items.
    for source in ("files", "array.npy"):
        assert f"look like {kind}" in fewlabel(f"fit {source} -o p --embeddings none.csv", 1)


def test_every_format_and_page_is_read_or_named(fewlabel, tmp_path):
    folder, image = tmp_path / "scans", glyph("R")
    folder.mkdir()
    for name in ("a.png", "a.gif", "a.pgm", "a.jp2"):
        image.save(folder / name)
    image.save(folder / "a.jfif", "JPEG", quality=95)
    image.save(folder / "pages.tif", save_all=True, append_images=[glyph("L"), image])
    for name, mode, compression in [
        ("alpha", "LA", "raw"),
        ("float", "F", "raw"),
        ("colour", "YCbCr", "tiff_lzw"),
        ("group4", "1", "group4"),
        ("group3", "1", "group3"),
        ("palette", "P", "raw"),
    ]:
        image.convert(mode, dither=Image.Dither.NONE).save(
            folder / f"{name}.tif", compression=compression
        )
    vectors, said = embedded(fewlabel, tmp_path, "scans")
    alike = {name for name, vector in vectors.items() if vector @ vectors["a.png"] > 0.95}
    assert vectors.keys() - alike == {"pages.tif#2"} and len(alike) == 10
    for part in (
        "1 JPEG 2000 image",
        "group3.tif: it is a fax TIFF",
        "palette.tif: it is a TIFF with",
    ):
        assert part in said


def test_the_shades_and_the_orientation_of_the_fit_hold_for_new_items(fewlabel, tmp_path):
    letters = np.stack(
        [noisy(glyph("FLPJ"[row % 4], 28, 255, 0).rotate(row % 17 - 8), 3) for row in range(120)]
    )
    np.save(tmp_path / "all.npy", letters)
    assert "not transposed" in fewlabel("fit all.npy -o p --epochs 50")
    (tmp_path / "p" / "labels.csv").write_text("item,label\n0,F\n1,L\n2,P\n3,J\n")

    def predict(images, options=""):
        np.save(tmp_path / "new.npy", images)
        fewlabel(f"predict p --input new.npy -o out.parquet {options}")
        return pq.read_table(tmp_path / "out.parquet").to_pylist()

    clean = predict(letters[:40])
    *others, odd = predict(np.concatenate([letters[:40], np.full((1, 28, 28), -9999.0)]))
    assert others == clean and odd["confidence"] == 0
    assert predict(letters[:40].transpose(0, 2, 1), "--transpose") == clean
    assert "--transpose" in fewlabel("predict p --input new.npy -o out.parquet", 1)


def test_a_large_jpeg_is_turned_as_its_exif_says(fewlabel, tmp_path):
    (tmp_path / "photos").mkdir()
    photo, turn = blotches(400, "RGB").resize((4000, 3000)), Image.Exif()
    turn[0x0112] = 6
    photo.resize((400, 300)).save(tmp_path / "photos" / "small.png")
    photo.rotate(90, expand=True).save(tmp_path / "photos" / "large.jpg", exif=turn)
    fewlabel("embed photos -o out.parquet")
    large, small = np.array(pq.read_table(tmp_path / "out.parquet")["embedding"].to_pylist())
    assert large @ small > 0.95 * np.linalg.norm(large) * np.linalg.norm(small)
