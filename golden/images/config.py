"""The `[images]` table: a preset's extractor and levels, at a size."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from ..errors import InputError
from ..hierarchy.config import HierarchyConfig, LayeredConfig
from ..index.codes import Op
from ..index.config import ACCEPT_RULES, MAX_TOP_K, IndexConfig
from ..layout import Field
from . import rings, sketch

PRESETS = ("compact", "paper")
PIXELS_PER_BEAT = 32
MAX_PICTURES = 1 << 20
MAX_CODES = 1 << 23

_BY_PRESET = cast(Any, None)


@dataclass(frozen=True)
class ImageConfig(LayeredConfig):
    """docs/images.md explains each key."""

    preset: str = "compact"
    side: int = 128
    names: int = 1280
    top_k: int = 1
    threshold: int = _BY_PRESET
    margin: int = _BY_PRESET
    accept: str = _BY_PRESET
    codes: int | None = None
    postings: int | None = None

    table = "images"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._choice("preset", PRESETS)
        self._whole("side", 24, 256)
        if self.side % 8:
            raise InputError(f"[images] side must be a multiple of 8, not {self.side}")
        self._whole("names", 1, MAX_PICTURES)
        self._whole("top_k", 1, MAX_TOP_K)
        paper = self.preset == "paper"
        self._whole("threshold", 0, 100, default=90 if paper else 30)
        self._whole("margin", 0, 100, default=0 if paper else 45)
        if self.accept is None:
            object.__setattr__(self, "accept", "query" if paper else "both")
        self._choice("accept", ACCEPT_RULES)
        if paper:
            # A logo adds about 560 new codes and 1,700 postings; a few complex ones add far more.
            self._whole("codes", 1, MAX_CODES, default=min(800 * self.names + self.pixels, MAX_CODES))
            self._whole("postings", 1, 1 << 32, default=2400 * self.names + self.pixels)
        elif self.codes is not None or self.postings is not None:
            raise InputError("[images] codes and postings belong to the preset 'paper'")

    @property
    def pixels(self) -> int:
        return self.side**2

    @property
    def beats(self) -> int:
        """The command beats of one picture."""
        return self.pixels // PIXELS_PER_BEAT

    @property
    def meaning(self) -> dict[str, object]:
        return {"[images] preset =": self.preset, "[images] side =": self.side, **super().meaning}

    @property
    def learning_op(self) -> Op:
        """The paper leaves out a picture that it identifies. The compact preset keeps every one."""
        return Op.LEARN if self.preset == "paper" else Op.STORE

    @property
    def input_field(self) -> Field:
        return Field(
            "pixels", PIXELS_PER_BEAT, "a picture's next pixels, row by row, lowest bit first; 1 is ink"
        )

    @property
    def levels(self) -> tuple[IndexConfig, ...]:  # type: ignore[override]
        return self.hierarchy.levels

    @cached_property
    def hierarchy(self) -> HierarchyConfig:
        top = {key: getattr(self, key) for key in ("names", "top_k", "threshold", "margin", "accept")}
        levels: Any
        if self.preset == "compact":
            levels = [
                {**top, "regions": sketch.REGIONS, "columns": sketch.COLUMNS, "rank": "jaccard", "lanes": 1}
            ]
        else:
            codes = {
                "regions": rings.MAX_RUNS,
                "columns": rings.POINTS,
                "names": self.codes,
                "threshold": 100,
            }
            shapes = {"regions": 1, "max_features": self.pixels, "postings": self.postings}
            levels = [codes, {**top, **shapes, "learn_threshold": self.threshold}]
        return HierarchyConfig(levels)
