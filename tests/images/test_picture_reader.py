import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from neural_cortex.cli.readers.pictures import extents, read_folder, read_picture
from neural_cortex.golden.errors import InputError
from neural_cortex.sim.images.stimulus import random_pictures

INK = np.pad(random_pictures(1, 112, seed=3)[0], 8)
MASK = Image.fromarray(INK).convert("L")
GREY = ImageOps.invert(MASK)


def coloured(ink, paper):
    return Image.composite(Image.new("RGBA", MASK.size, ink), Image.new("RGBA", MASK.size, paper), MASK)


EXACT = {
    "one bit": GREY.convert("1"),
    "grey": GREY,
    "faint": coloured("#c8c8c8", "white"),
    "16 bits": Image.fromarray(np.where(INK, 9000, 60000).astype(np.uint16)),
    "yellow on white": coloured("yellow", "white").convert("RGB"),
    "red on green of one brightness": coloured("#ff0000", "#008200").convert("RGB"),
    "white on black": MASK,
    "palette": coloured("blue", "white").convert("RGB").convert("P"),
    "black on transparent black": coloured("black", (0, 0, 0, 0)),
    "white on transparent white": coloured("white", (255, 255, 255, 0)),
    "pale on transparent": coloured("#e8e8e8", (0, 0, 0, 0)).resize((256, 256), Image.Resampling.NEAREST),
    "grey and alpha": coloured("black", (0, 0, 0, 0)).convert("LA"),
    "transparent palette": coloured("black", (0, 0, 0, 0)).quantize(),
    "enlarged": GREY.resize((512, 512), Image.Resampling.NEAREST),
    "very large": GREY.resize((2048, 2048), Image.Resampling.NEAREST),
}


@pytest.mark.parametrize("form", EXACT)
def test_a_png_gives_the_same_ink_however_it_is_saved(tmp_path, form):
    EXACT[form].save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") == INK).all()


@pytest.mark.parametrize(("mode", "side"), [("L", 128), ("RGB", 300), ("CMYK", 100), ("RGB", 3000)])
def test_a_jpeg_gives_nearly_the_same_ink(tmp_path, mode, side):
    coloured("navy", "ivory").convert("RGB").resize((side, side)).convert(mode).save(tmp_path / "a.JPG")
    assert (read_picture(tmp_path / "a.JPG") != INK).mean() < 0.01


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    GREY.rotate(90).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert (read_picture(tmp_path / "a.jpg") == INK).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["tif", "png", "webp"])
def test_an_oblong_picture_is_turned_upright_from_any_orientation(tmp_path, suffix, orientation):
    oblong, exif = GREY.crop((0, 0, 128, 96)), Image.Exif()
    oblong.getexif()[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(np.asarray(ImageOps.exif_transpose(oblong)))
    stored.save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    assert (read_picture(tmp_path / f"a.{suffix}") == np.pad(INK[:96], ((16, 16), (0, 0)))).all()


@pytest.mark.parametrize(
    ("ink", "paper", "kind"),
    [
        (-3.5, 0, np.float32),
        (-900, -40, np.int32),
        (-1, 1, np.float32),
        (288, 290, np.float32),
        (1_000_000, 1_000_200, np.int32),
    ],
)
def test_deep_greys_may_have_any_range(tmp_path, ink, paper, kind):
    levels = np.where(INK, ink, paper).astype(kind)
    if kind == np.float32:
        levels[0, 0] = np.inf
    Image.fromarray(levels).save(tmp_path / "a.tif")
    assert (read_picture(tmp_path / "a.tif") == INK).all()


def test_a_cropped_half_keeps_its_scale_and_is_centred(tmp_path):
    GREY.crop((0, 0, 64, 128)).save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") == np.pad(INK[:, :64], ((0, 0), (32, 32)))).all()


@pytest.mark.parametrize(
    ("ink", "paper"),
    [("black", "white"), ("#88ccff", "white"), ("black", "yellow"), ("white", (0, 0, 0, 0))],
)
def test_ink_that_touches_the_border_is_not_taken_for_paper(tmp_path, ink, paper):
    frame = np.ones((128, 128), bool)
    frame[40:80, 40:] = frame[:40, 100:] = False
    colours = (Image.new("RGBA", frame.shape, colour) for colour in (ink, paper))
    Image.composite(*colours, Image.fromarray(frame)).save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") == frame).all()


def test_light_ink_may_cross_one_side(tmp_path):
    frame = np.zeros((128, 128), bool)
    frame[10:118, 60:] = True
    Image.fromarray(frame).save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") == frame).all()


def test_a_thin_dark_edge_is_not_taken_for_paper(tmp_path):
    page = GREY.resize((1024, 1024), Image.Resampling.NEAREST)
    ImageDraw.Draw(page).rectangle((0, 0, 1023, 1023), outline="black", width=2)
    page.save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") != INK).mean() < 0.01


def test_a_large_drawing_in_thin_lines_is_not_blank(tmp_path):
    page = Image.new("L", (2048, 2048), "white")
    ImageDraw.Draw(page).line((0, 1032, 2047, 1032), "black")
    page.save(tmp_path / "a.png")
    assert np.flatnonzero(read_picture(tmp_path / "a.png").all(axis=1)).tolist() == [64]


@pytest.mark.parametrize("margins", [(200, 30, 50, 90), (3000, 0, 2000, 0)])
def test_margins_and_far_specks_can_be_cut_off(tmp_path, margins):
    page = ImageOps.expand(GREY, margins, "white")
    page.paste("black", (20, 20, 22, 22))
    page.save(tmp_path / "a.png")
    found = read_picture(tmp_path / "a.png", extent=int(extents(INK[None])[0]))
    assert found.sum() == INK.sum()


def test_a_single_picture_needs_no_suffix(tmp_path):
    GREY.save(tmp_path / "download", "PNG")
    assert (read_folder(tmp_path / "download").pictures == [INK]).all()


def png_claiming(width, height):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0), b"IDAT" + zlib.compress(b"")]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_unusable_pictures_are_named_with_their_cause(tmp_path):
    GREY.save(tmp_path / "good.png")
    for name, colour in (("white", "white"), ("black", "black"), ("clear", (0, 0, 0, 0))):
        Image.new("RGBA", (50, 60), colour).save(tmp_path / f"{name}.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:200])
    (tmp_path / "text.jpg").write_text("not a picture")
    (tmp_path / "huge.png").write_bytes(png_claiming(10_000, 10_000))
    (tmp_path / "vast.png").write_bytes(png_claiming(100_000, 100_000))
    (tmp_path / "link.png").symlink_to("nowhere")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "._good.png").touch()

    folder = read_folder(tmp_path)
    assert [path.name for path in folder.paths + folder.skipped] == ["good.png", "notes.txt"]
    causes = {
        path.stem: text.removeprefix(f"{path} is ").split(":")[0] for path, text in folder.problems.items()
    }
    assert causes == {
        **dict.fromkeys(["white", "black", "clear"], "blank"),
        **dict.fromkeys(["cut", "text", "link"], "unreadable"),
        **dict.fromkeys(["huge", "vast"], "too large"),
    }


def test_a_folder_without_pictures_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no pictures"):
        read_folder(tmp_path)
