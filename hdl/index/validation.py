"""The rules that make an operation `invalid` whatever the index holds."""

from typing import Any

from amaranth import Cat, Module

from neural_cortex.golden.index.codes import NAMED_OPS, PATTERN_OPS, SETTING_OPS, WRITING_OPS, Op
from neural_cortex.golden.index.config import IndexConfig

from ..lib.arithmetic import at_least
from ..lib.pipeline import hold


class CommandValidator:
    """Checks the last beat of a command in two pipeline stages, which it adds to the intake's module."""

    def __init__(self, m: Module, config: IndexConfig, beat: Any, enable: Any = 1) -> None:
        named = NAMED_OPS + ((Op.DUMP,) if config.engine_kind.has_dump else ())
        absent = set(SETTING_OPS) - {setting.op for setting in config.settings} | set(config.absent_ops)
        known = [op for op in Op if op not in absent and (op != Op.TEACH or config.label_bits)]

        def op_is(name: str, *ops: int) -> Any:
            return hold(m, beat.op.matches(*ops), enable, name=f"op_{name}")

        def too_large(name: str, value: Any, bound: int) -> Any:
            return hold(m, at_least(value, bound), enable, name=f"{name}_too_large")

        self._has_pattern = op_is("has_pattern", *PATTERN_OPS)
        self._writes, self._query = op_is("writes", *WRITING_OPS), op_is("query", Op.QUERY)
        self._faults = [
            ~op_is("known", *known, *named),
            op_is("named", *named) & too_large("name", beat.argument, config.names),
            self._writes & too_large("label", beat.label, 1 << config.label_bits),
        ]
        for setting in config.settings:
            sets = op_is(f"sets_{setting.name}", setting.op)
            self._faults.append(sets & too_large(setting.name, beat.argument, setting.maximum + 1))
            if setting.minimum:
                too_small = hold(m, ~at_least(beat.argument, setting.minimum), enable, name="too_small")
                self._faults.append(sets & too_small)
        self._teaches = op_is("teach", Op.TEACH) if config.taught_bit else None
        self._bad_context = too_large("context", beat.context, 1 << config.context_bits)

    def fill(self, request: Any, beat: Any, size: Any, featureless: Any, malformed: Any) -> list[Any]:
        """The second stage: assignments to `request`, for the beat of the last clock with `enable`."""
        bad_pattern = malformed | self._bad_context
        faults = Cat(*self._faults, self._has_pattern & bad_pattern, self._writes & featureless)
        return [
            request.op.eq(beat.op),
            request.invalid.eq(faults.any()),
            request.query.eq(self._query & ~bad_pattern),
            request.argument.eq(beat.argument),
            request.label.eq(beat.label),
            request.context.eq(beat.context),
            request.size.eq(size),
            *([] if self._teaches is None else [request.taught.eq(beat.taught | self._teaches)]),
        ]
