"""Picture files as square frames of ink. The host does no more than decode, fit and threshold them."""

import math
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageOps, UnidentifiedImageError

from neural_cortex.golden.errors import InputError

MAX_PIXELS = 1 << 26
FORMATS = {
    "PNG": (".png",),
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "GIF": (".gif",),
    "BMP": (".bmp",),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "PPM": (".pbm", ".pgm", ".ppm"),
}
SUFFIXES = frozenset(suffix for suffixes in FORMATS.values() for suffix in suffixes)

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_WORKING_SIDE = 1024
_FAINTEST_INK = 20
"""Of 255. Less than this is a paper's texture, or the noise of compression."""
_CLEAR_INK = 64
"""Colours this far apart are different ones, whatever the light and the noise."""

Frame = NDArray[np.bool_]
Colour = tuple[int, ...]


class Folder(NamedTuple):
    paths: list[Path]
    """The usable pictures, in order of name."""
    pictures: NDArray[np.bool_]
    problems: dict[Path, str]
    """What is wrong with each of the other pictures."""
    skipped: list[Path]
    """Folders, and files whose names are not those of pictures."""


def read_folder(folder: str | Path, side: int = 128) -> Folder:
    """Every picture in a folder, or a single picture. Hidden files are left out."""
    folder = Path(folder)
    single = folder.is_file()
    entries = [folder] if single else sorted(p for p in folder.iterdir() if not p.name.startswith("."))
    paths, frames, problems, skipped = [], [], {}, []
    for path in entries:
        if not single and (path.suffix.lower() not in SUFFIXES or path.is_dir()):
            skipped.append(path)
            continue
        try:
            frames.append(read_picture(path, side))
            paths.append(path)
        except InputError as error:
            problems[path] = str(error)
    if not paths and not problems:
        raise InputError(
            f"{folder} has no pictures: their names end in one of {', '.join(sorted(SUFFIXES))}, "
            "and folders within it are not searched"
        )
    return Folder(paths, np.array(frames, bool).reshape(-1, side, side), problems, skipped)


def read_picture(path: str | Path, side: int = 128, extent: int | None = None) -> Frame:
    """The picture, centred and scaled so that it just fits the frame. Ink is what differs from the paper.

    With `extent`, its margins are cut off instead, and its ink is scaled to span that many pixels.
    """
    contrast = _contrast(decoded(Path(path)))
    if extent is not None:
        contrast = contrast.crop(_box(_ink(contrast)))
    scale = (extent or side) / max(contrast.size)
    width, height = (max(round(length * scale), 1) for length in contrast.size)
    resampling = Image.Resampling.BICUBIC if scale > 1 else Image.Resampling.BILINEAR
    frame = Image.new("L", (side, side))
    frame.paste(contrast.resize((width, height), resampling), ((side - width) // 2, (side - height) // 2))
    # Thin lines fade as a picture shrinks, and are still ink.
    ink = _ink(frame, 1 if _reaches(contrast, _CLEAR_INK) else _FAINTEST_INK)
    if extent is None and not ink.any():
        raise InputError(f"{path} is blank: nothing in it stands out from its background")
    return ink


def extents(pictures: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each picture, the longer side of the box around its ink."""
    inked = np.stack([pictures.any(axis=1), pictures.any(axis=2)])
    spans = inked.shape[2] - inked.argmax(axis=2) - inked[:, :, ::-1].argmax(axis=2)
    return np.asarray(spans.max(axis=0))


def decoded(path: Path) -> Image.Image:
    """Upright, in RGBA, and no larger than it need be."""
    too_large = InputError(f"{path} is too large: a picture may have at most {MAX_PIXELS:,} pixels")
    if not path.is_file():
        raise InputError(f"{path} is unreadable: there is no such ordinary file")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as stream,  # given a name, Pillow maps a turned TIFF with its sides swapped
            Image.open(stream, formats=list(FORMATS)) as file,
        ):
            if file.width * file.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            file.draft(None, (_WORKING_SIDE, _WORKING_SIDE))
            image = ImageOps.exif_transpose(file)
            if image.mode.startswith(("I", "F")):
                image = _eight_bits(image)
            image = image.convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is unreadable: it is damaged, or not one of {', '.join(FORMATS)}") from None
    except Exception as error:  # Pillow's decoders raise errors of many types
        raise InputError(f"{path} is unreadable: {error}") from None
    return image.reduce(math.ceil(math.sqrt(image.width * image.height) / _WORKING_SIDE))


def _eight_bits(image: Image.Image) -> Image.Image:
    """Deep greys, which Pillow would clip. Only those of 16 bits with no sign have their black at zero."""
    levels = np.asarray(image, np.float32)
    finite = levels[np.isfinite(levels)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if image.mode != "F" and low >= 0 and high < 1 << 16:
        low = 0
    levels = np.nan_to_num(levels, nan=low).clip(low, high) - low
    return Image.fromarray((levels * (255 / (high - low or 1))).astype(np.uint8))


def _contrast(image: Image.Image) -> Image.Image:
    """How far each pixel is from the paper's colour, in the channel where it is furthest."""

    def laid_on(backdrop: Colour) -> Image.Image:
        return Image.alpha_composite(Image.new("RGBA", image.size, backdrop), image).convert("RGB")

    def distance(flat: Image.Image, paper: Colour) -> Image.Image:
        red, green, blue = ImageChops.difference(flat, Image.new("RGB", flat.size, paper)).split()
        return ImageChops.lighter(ImageChops.lighter(red, green), blue)

    flat = laid_on(_WHITE)
    if (np.asarray(image.getchannel("A")) < 128).mean() < 0.01:
        return distance(flat, _paper(flat))
    on_white = distance(flat, _WHITE)
    return on_white if _reaches(on_white, _CLEAR_INK) else distance(laid_on(_BLACK), _BLACK)


def _reaches(contrast: Image.Image, level: int) -> bool:
    return any(contrast.histogram()[level:])


def _paper(image: Image.Image) -> Colour:
    """The border's colour. If ink crosses much of the border, its lightest colour."""
    inset = (min(image.size) - 1) // 128  # inside the thin edge that a scanner or a screenshot leaves
    pixels = np.asarray(image)[inset : image.height - inset, inset : image.width - inset]
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).astype(np.int16)

    def like(colours: NDArray[np.integer], colour: NDArray[np.floating]) -> NDArray[np.bool_]:
        return np.asarray(np.abs(colours - colour).max(axis=1) < _CLEAR_INK)

    colour = np.median(border, axis=0)
    in_corners = like(pixels[[0, 0, -1, -1], [0, -1, 0, -1]], colour).all()
    if like(border, colour).mean() < (0.6 if in_corners else 0.9):
        colour = np.median(border[like(border, border[border.sum(axis=1).argmax()])], axis=0)
    return tuple(colour.astype(int).tolist())


def _box(ink: Frame) -> tuple[int, int, int, int] | None:
    """The box around the ink, leaving out specks that lie far from nearly all of it."""
    edges = []
    for counts in (ink.sum(axis=0), ink.sum(axis=1)):
        edges.append(np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.005, 0.995])).tolist())
    reach = max(last - first for first, last in edges) // 2 + 1
    columns, rows = (slice(max(first - reach, 0), last + reach) for first, last in edges)
    near = np.zeros_like(ink)
    near[rows, columns] = ink[rows, columns]
    return Image.fromarray(near).getbbox()


def _ink(contrast: Image.Image, faintest: int = _FAINTEST_INK) -> Frame:
    """Split the levels by Otsu's method: where the variance between the two classes is greatest."""
    counts = np.array(contrast.histogram(), float)
    below, mass = counts.cumsum(), (counts * np.arange(len(counts))).cumsum()
    between = (mass[-1] * below - mass * below[-1]) ** 2 / np.maximum(below * (below[-1] - below), 1)
    return np.asarray(contrast) >= max(int(between.argmax()) + 1, faintest)
