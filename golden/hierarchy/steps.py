"""What a hierarchy is asked to do: send nested patterns up, or operate on one level."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ..errors import InputError
from ..index.codes import Op
from ..index.operations import Operations
from ..index.patterns import Integers, Patterns, is_collection, offsets_of


@dataclass(frozen=True, eq=False)
class Nested:
    """Patterns of patterns. `groups[k]` holds the offsets that group level k's patterns into level k + 1's.

    No group is empty: an empty one is held as one empty pattern, as it is on the command stream.
    """

    bottom: Patterns
    groups: tuple[Integers, ...] = ()

    @classmethod
    def of(cls, patterns: Any, levels: int) -> Self:
        """From a list of patterns, each nested `levels` deep."""
        if isinstance(patterns, cls) and len(patterns.groups) == levels - 1:
            return patterns
        wrong_depth = InputError(
            f"each pattern in the batch must be lists nested {levels} deep, one for each level"
        )

        def parts_of(value: Any) -> list[Any]:
            if not is_collection(value):
                raise wrong_depth
            return list(value)

        parts, groups = parts_of(patterns), []
        for _ in range(levels - 1):
            wholes = [parts_of(whole) or [[]] for whole in parts]
            groups.append(offsets_of([len(whole) for whole in wholes]))
            parts = [part for whole in wholes for part in whole]
        if not all(map(is_collection, parts)):
            raise wrong_depth
        return cls(Patterns.of(parts), tuple(reversed(groups)))

    def __len__(self) -> int:
        return len(self.groups[-1]) - 1 if self.groups else len(self.bottom)


class ForwardPass(NamedTuple):
    """`query`, `store` or `learn` of each input: `Nested` patterns, or an image design's pictures."""

    op: Op
    inputs: Any


class Direct(NamedTuple):
    """`restore`, `read`, `forget` and settings on one level, counted from the bottom."""

    level: int
    operations: Operations


class Clear(NamedTuple):
    """Empty every level."""


Step = ForwardPass | Direct | Clear
