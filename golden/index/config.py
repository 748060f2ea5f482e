"""The `[index]` table, and every size and word layout that follows from it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

from ..config import Config, Setting
from ..errors import InputError, whole
from ..layout import Field, Layout
from .codes import OP_BITS, QUEUE_OPS, STATUS_BITS, Op, Status
from .engines import DEFAULT_ENGINE, ENGINES, EXTERNAL, EngineKind
from .external import (
    DEFAULT_BYTES,
    LONGEST_SEGMENT,
    MOST_BYTES,
    SHORTEST_SEGMENT,
    WORD_BITS,
    MemoryMap,
    default_segment,
)

ACCEPT_RULES = ("both", "query")
MEMORIES = ("block", "axi", "sdram")
AXI_PAGE = 1 << 12
MAX_REGIONS = 1 << 12
MAX_COLUMNS = 1 << 24
MAX_NAMES = 1 << 24
MAX_FEATURES = 1 << 16
MAX_POSTINGS = 1 << 40
MAX_LANES = 1 << 10
MAX_DENSE = 1 << 12
MAX_TOP_K = 64
MAX_RADIUS = 255

_DERIVED = cast(Any, None)  # a default that depends on other keys


@dataclass(frozen=True)
class IndexConfig(Config):
    """The shape and rules of one index; docs/configuration.md explains each key."""

    regions: int
    columns: int
    names: int
    max_features: int = _DERIVED
    postings: int | None = None
    engine: str = DEFAULT_ENGINE.name
    lanes: int = _DERIVED
    top_k: int = 1
    threshold: int = 90
    learn_threshold: int = 100
    accept: str = "both"
    radius: int = 0
    rank: str = "frequency"
    margin: int = 0
    label_bits: int = 0
    context_bits: int = 0
    epoch_bits: int = _DERIVED
    dense: tuple[int, ...] = ()
    taught_bit: bool = False
    witnesses: int = 0
    quorum: int = _DERIVED
    memory: str = "block"
    memory_bytes: int = _DERIVED
    segment: int = _DERIVED
    axi_width: int = _DERIVED
    axi_base: int = _DERIVED
    when_full: str = "refuse"

    table = "index"
    ops = Op
    statuses = Status

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("regions", 1, MAX_REGIONS)
        self._whole("columns", 1, MAX_COLUMNS // self.regions)
        self._whole("names", 1, MAX_NAMES)
        self._whole("max_features", 1, MAX_FEATURES, default=self.regions if self.ordered else 256)
        if self.postings is not None:
            self._whole("postings", 1, MAX_POSTINGS)
        self._choice("engine", tuple(ENGINES))
        self._choice("memory", MEMORIES)
        self._whole("lanes", 1, MAX_LANES, default=self._default_lanes())
        self._whole("top_k", 1, MAX_TOP_K)
        self._whole("threshold", 0, 100)
        self._whole("learn_threshold", 0, 100)
        self._choice("accept", ACCEPT_RULES)
        self._whole("radius", 0, MAX_RADIUS)
        self._choice("rank", ("frequency", "jaccard"))
        self._whole("margin", 0, 100)
        self._whole("label_bits", 0, 16)
        self._whole("context_bits", 0, 7)
        self._flag("taught_bit")
        self._whole("witnesses", 0, MAX_TOP_K)
        self._whole("quorum", 0, self.witnesses, default=min(self.witnesses // 2 + 1, self.witnesses))
        self._choice("when_full", ("refuse", "replace"))
        # Wide enough that a query scrubs at most 17 counters a lane.
        self._whole("epoch_bits", 1, 24, default=max(6, (self.rows - 1).bit_length() - 4))
        self._sort_dense()
        self._check_memory()
        self._check_combination()

    def _check_memory(self) -> None:
        on_axi = self.memory == "axi"
        applies = {
            "memory_bytes": self.external,
            "segment": self.external,
            "axi_width": on_axi,
            "axi_base": on_axi,
        }
        for key in applies:
            if not applies[key] and getattr(self, key) is not None:
                raise InputError(f"[index] {key} does not apply to memory = {self.memory!r}; leave it out")
        if not self.external:
            return
        for key, needed in (("regions", 1), ("engine", DEFAULT_ENGINE.name), ("lanes", 1)):
            if (value := getattr(self, key)) != needed:
                raise InputError(
                    f"[index] memory = {self.memory!r} holds sets, in one lane of lists: "
                    f"{key} must be {needed!r}, not {value!r}"
                )
        if self.longest >> WORD_BITS - self.context_bits:
            most = (1 << WORD_BITS - self.context_bits) - 1
            raise InputError(
                f"[index] max_features can be at most {most:,} in external memory with context_bits = "
                f"{self.context_bits}, because a name's size and context share a word"
            )
        self._whole("memory_bytes", 1, MOST_BYTES[self.memory], DEFAULT_BYTES[self.memory])
        segment = default_segment(self.names, self.columns)
        self._power_of_two("segment", SHORTEST_SEGMENT, LONGEST_SEGMENT, segment)
        if on_axi:
            self._power_of_two("axi_width", 32, 1024, default=64)
            self._whole("axi_base", 0, (1 << 63) - self.memory_bytes, default=0)
            if self.axi_base % AXI_PAGE:
                raise InputError(f"[index] axi_base must be a multiple of {AXI_PAGE}, not {self.axi_base}")

    def _power_of_two(self, key: str, low: int, high: int, default: int) -> None:
        self._whole(key, low, high, default)
        if (value := getattr(self, key)).bit_count() != 1:
            raise InputError(f"[index] {key} must be a power of two, not {value:,}")

    def _sort_dense(self) -> None:
        given: Any = self.dense
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Collection):
            raise InputError(f"[index] dense must be a list of columns, such as [3, 17], not {given!r}")
        if len(given) and self.ordered:
            raise InputError("[index] dense is for sets (regions = 1); leave it out for ordered vectors")
        if len(given) > MAX_DENSE:
            raise InputError(f"[index] dense can list at most {MAX_DENSE:,} columns, not {len(given):,}")
        dense = sorted(whole("[index] each column in dense", column, 0, self.columns - 1) for column in given)
        if repeated := [column for column, times in Counter(dense).items() if times > 1]:
            raise InputError(f"[index] dense lists column {repeated[0]} more than once")
        object.__setattr__(self, "dense", tuple(dense))

    def to_table(self) -> dict[str, Any]:
        table = super().to_table() | {"dense": list(self.dense)}
        options = {"dense": self.dense, "taught_bit": self.taught_bit, "memory": self.external}
        options["when_full"] = self.replaces
        options |= dict.fromkeys(("witnesses", "quorum"), self.witnesses)
        return {key: value for key, value in table.items() if options.get(key, True)}

    def changed(self, keys: Mapping[str, Any]) -> Self:
        """The keys that describe one kind of memory do not follow to another."""
        moves = keys.get("memory", self.memory) != self.memory
        renewed = ("lanes", "postings", "memory_bytes", "segment", "axi_width", "axi_base") if moves else ()
        return super().changed({**dict.fromkeys(renewed), **keys})

    def _default_lanes(self) -> int:
        wanted = self.engine_kind.default_lanes(self.names, self.postings is not None)
        return 1 << (wanted.bit_length() - 1)

    def _check_combination(self) -> None:
        if self.radius and not self.ordered:
            raise InputError("[index] radius must be 0 for sets (regions = 1): their features have no order")
        if not (self.ordered or self.engine_kind.holds_sets):
            able = " or ".join(repr(name) for name, kind in ENGINES.items() if kind.holds_sets)
            raise InputError(
                f"[index] engine {self.engine!r} holds ordered vectors; sets (regions = 1) need {able}"
            )
        for key in ("taught_bit", "witnesses"):
            if getattr(self, key) and not self.label_bits:
                raise InputError(f"[index] {key} needs labels, but label_bits is 0")
        if self.pooled and self.ordered:
            raise InputError(
                f"[index] postings must be at least {self.names * self.longest:,} for ordered vectors, "
                f"not {self.postings:,}: only sets may ask for fewer"
            )
        if self.pooled and self.replaces:
            raise InputError(
                "[index] when_full = 'replace' needs room for any pattern in place of any other, which is "
                f"{self.names * self.longest:,} postings; "
                f"{'leave out postings' if self.postings else self.way_to_more_room}, "
                "or lower names or max_features"
            )
        if self.lane_postings == 0:
            raise InputError(f"[index] postings must be at least lanes ({self.lanes}), not {self.postings}")

    @property
    def engine_kind(self) -> EngineKind:
        return EXTERNAL if self.external else ENGINES[self.engine]

    @property
    def external(self) -> bool:
        return self.memory != "block"

    @cached_property
    def memory_map(self) -> MemoryMap:
        return MemoryMap.of(
            names=self.names,
            columns=self.columns,
            dense=len(self.dense),
            longest=self.longest,
            postings=self.postings,
            segment=self.segment,
            memory_bytes=self.memory_bytes,
        )

    @property
    def free_columns(self) -> tuple[int, ...]:
        """The columns whose postings need no room, because external memory keeps them only as bitmaps."""
        return self.dense if self.external else ()

    @property
    def ordered(self) -> bool:
        return self.regions > 1

    @property
    def meaning(self) -> dict[str, object]:
        return {"patterns as": "vectors (regions above 1)" if self.ordered else "sets (regions = 1)"}

    @property
    def longest(self) -> int:
        """The largest size that a valid pattern can have."""
        return min(self.max_features, self.regions if self.ordered else self.columns)

    @property
    def rows(self) -> int:
        """Names per lane. Name n is in lane n mod `lanes`, at row n div `lanes`."""
        return -(-self.names // self.lanes)

    @property
    def pooled(self) -> bool:
        """Whether postings can run out before names do."""
        postings = self.memory_map.postings if self.external else self.postings
        return postings is not None and postings < self.names * self.longest

    @property
    def way_to_more_room(self) -> str:
        """For a message about a `pooled` index."""
        if self.postings:
            return "raise postings"
        if self.memory_bytes < MOST_BYTES[self.memory]:
            return "raise memory_bytes"
        return "use memory = 'axi'" if self.memory == "sdram" else "lower columns"

    @property
    def replaces(self) -> bool:
        """Whether a new pattern takes the oldest unprotected name when none is free."""
        return self.when_full == "replace"

    @property
    def absent_ops(self) -> tuple[Op, ...]:
        """The operations that this index treats as unknown opcodes."""
        return () if self.replaces else QUEUE_OPS

    @property
    def lane_postings(self) -> int:
        """A pattern fits if the sizes in its name's lane, with its own, add up to at most this.

        Features in `free_columns` are not counted.
        """
        if self.external:
            return self.memory_map.postings
        return cast(int, self.postings) // self.lanes if self.pooled else self.rows * self.longest

    @property
    def max_score(self) -> int:
        return (self.radius + 1) * self.longest

    @property
    def ranks(self) -> int:
        """Matches that must be ranked, which for a margin or for witnesses may be more than are reported."""
        return max(self.top_k, self.witnesses, 2 if self.margin else 1)

    @property
    def tag_bits(self) -> int:
        """What is kept beside each name: its label, its context, and whether it was taught."""
        return self.label_bits + self.context_bits + self.taught_bit

    @property
    def evidence(self) -> tuple[str, ...]:
        """The fields of a result that say how far to trust its label."""
        return ("taught",) * self.taught_bit + ("agreement", "rival") * bool(self.witnesses)

    @property
    def needs_sweep(self) -> bool:
        """Scores only rise, so the best name by frequency can be tracked. Other rankings read every score."""
        return self.ranks > 1 or self.rank == "jaccard"

    @property
    def similarity_bits(self) -> int:
        """Fraction bits of a Jaccard similarity: enough that unequal ratios never round to one value."""
        return 2 * (2 * self.max_score - 1).bit_length()

    @property
    def features_per_beat(self) -> int:
        return self.regions if self.engine_kind.vector_per_beat else 1

    @property
    def settings(self) -> tuple[Setting, ...]:
        one_sided = ACCEPT_RULES.index(self.accept)
        meaning = "matches that are reported and vote"
        top_k = Setting("top_k", Op.SET_TOP_K, self.top_k, self.top_k, meaning, minimum=1, sizes_results=True)
        quorum = Setting("quorum", Op.SET_QUORUM, self.quorum, self.witnesses, "witnesses that must agree")
        return (
            Setting(
                "threshold", Op.SET_THRESHOLD, self.threshold, 100, "percent at which a query is identified"
            ),
            Setting(
                "learn_threshold", Op.SET_LEARN_THRESHOLD, self.learn_threshold, 100, "the same for learn"
            ),
            Setting(
                "accept", Op.SET_ACCEPT, one_sided, 1, "0 tests both sizes, 1 only the query's", ACCEPT_RULES
            ),
            Setting("radius", Op.SET_RADIUS, self.radius, self.radius, "tolerance of numeric features"),
            Setting("margin", Op.SET_MARGIN, self.margin, 100 if self.margin else 0, "percent lead needed"),
            *([top_k] if self.top_k > 1 else []),
            *([quorum] if self.witnesses else []),
        )

    @cached_property
    def command_layout(self) -> Layout:
        # Every numeric field has a code beyond its range, so that a host can pass on a bad value as bad.
        places = self.features_per_beat
        taught = Field("taught", 1, "1 stores the pattern as taught, as teach does; read on the last beat")
        return Layout(
            Field("op", OP_BITS, "the operation, read on the last beat"),
            Field("empty", 1, "1 if the beat carries no place: an empty pattern, or an operation with none"),
            Field("present", 1, "1 if the place holds a feature, 0 for a gap", places),
            Field("feature", self.columns.bit_length(), "the place's feature", places),
            Field(
                "argument",
                max(self.names, 100, self.radius + 1).bit_length(),
                "a name or a setting's value, read on the last beat",
            ),
            Field(
                "label", self.label_bits + bool(self.label_bits), "the pattern's label, read on the last beat"
            ),
            Field(
                "context", self.context_bits + bool(self.context_bits), "its context, read on the last beat"
            ),
            *([taught] if self.taught_bit else []),
        )

    @cached_property
    def result_layout(self) -> Layout:
        taught = Field("taught", 1, "on the last beat, 1 if the label is that of a taught name")
        replaced = Field(
            "replaced", 1, "on the last beat, 1 if the name stored was taken from an older pattern"
        )
        testimony = (
            Field(
                "agreement", self.witnesses.bit_length(), "on the last beat, the witnesses with that label"
            ),
            Field("rival", self.label_bits, "on the last beat, their best other label, or else that label"),
        )
        return Layout(
            Field("status", STATUS_BITS, "the outcome; 0 before the last beat"),
            Field("name", (self.names - 1).bit_length(), "on the last beat, the name identified or stored"),
            Field("present", 1, "1 if the beat carries a match or a feature"),
            Field(
                "item", (max(self.names, self.columns) - 1).bit_length(), "a match's name, or a feature read"
            ),
            Field("score", self.max_score.bit_length(), "the match's score"),
            Field("label", self.label_bits, "on the last beat, the label voted for or read"),
            Field("context", self.context_bits, "on the last beat of a read, the name's context"),
            *([taught] if self.taught_bit else []),
            *(testimony if self.witnesses else []),
            *([replaced] if self.replaces else []),
        )
