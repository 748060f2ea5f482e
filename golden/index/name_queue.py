"""The name queue: the names that may be replaced, in the order in which they were written."""

from collections import OrderedDict


class NameQueue:
    """A name that is in use and not in the queue is protected."""

    def __init__(self) -> None:
        self._names: OrderedDict[int, None] = OrderedDict()
        self._listed: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self._names)

    @property
    def oldest(self) -> int:
        return next(iter(self._names))

    def oldest_first(self) -> tuple[int, ...]:
        if self._listed is None:  # Kept, so that asking for each place in turn takes linear time.
            self._listed = tuple(self._names)
        return self._listed

    def append(self, name: int) -> None:
        self._names[name], self._listed = None, None

    def remove(self, name: int) -> None:
        """The name need not be in the queue."""
        self._names.pop(name, None)
        self._listed = None
