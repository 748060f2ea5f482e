"""Random PM operations that reach the rule's corner cases."""

from collections.abc import Iterator
from itertools import cycle, islice, product

import numpy as np

from neural_cortex.golden.layout import Words
from neural_cortex.golden.pm.codes import OP_BITS, WRITES, Op
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.contents import ranges
from neural_cortex.golden.pm.model import PMModel
from neural_cortex.golden.pm.words import answer, commands, write_commands

from ..base.vectors import Vectors

_INPUTS_PER_BATCH = 1 << 20
_READ_INTERVAL = 50
"""Every 50th operation is a read, so that a difference in the weights soon shows."""


def near_limits(config: PMConfig) -> Words:
    """Each write and setting at each end of its range and one bit away from it."""
    ends = {op: (*ranges(config)[part], 1 << config.result_layout[part].width) for op, part in WRITES.items()}
    ends |= {Op(each.op): (0, each.maximum, each.maximum + 1) for each in config.settings}
    flips = [0, *(1 << bit for bit in range(config.command_layout["argument"].width))]
    cases = [
        (op, end ^ flip, turn)
        for op, (low, high, codes) in ends.items()
        for turn, (end, flip) in enumerate(product((low % codes, (low - 1) % codes, high), flips))
    ]
    ops, arguments, turns = np.array(cases).T
    modules, places = np.divmod(turns, config.most_inputs)
    return commands(config, ops, argument=arguments, module=modules % config.total_modules, place=places)


def each_then_read(config: PMConfig, writes: Words) -> Words:
    words = np.repeat(commands(config, Op.READ), 2 * len(writes), axis=0)
    words[::2] = writes
    return words


class _Stimulus:
    """Short episodes. A few patterns recur, so that modules lock; writes set extreme values directly."""

    def __init__(self, config: PMConfig, seed: int) -> None:
        self.config, self.random = config, np.random.default_rng(seed)
        self.patterns = self.random.random((config.top.modules + 1, config.inputs)) < 0.5
        self.limits = cycle(self.random.permutation(near_limits(config)))

    def _patterns(self, op: Op, most: int) -> Words:
        random = self.random
        known = self.patterns[: random.integers(1, len(self.patterns) + 1)]
        inputs = known[random.integers(len(known), size=random.integers(1, most))]
        flips = random.random(inputs.shape) < random.choice([0, 0, 0, 0.05, 0.5])
        return commands(self.config, op, inputs=inputs ^ flips)

    def _near(self, low: int, high: int) -> int:
        anywhere = int(self.random.integers(low, high + 1))
        return int(self.random.choice([low, low + 1, high - 1, high, anywhere]))

    def learn(self) -> Words:
        return self._patterns(Op.LEARN, 60)

    def query(self) -> Words:
        return self._patterns(Op.QUERY, 6)

    def respond(self) -> Words:
        return self._patterns(Op.RESPOND, 4)

    def read(self) -> Words:
        return commands(self.config, Op.READ)

    def clear(self) -> Words:
        return commands(self.config, Op.CLEAR)

    def imprint(self) -> Words:
        """Lock a module of level 0 on a known pattern, which another may have too."""
        config, level = self.config, self.config.levels[0]
        module = self.random.integers(level.size)
        seen = self.random.choice(self.patterns)[config.wiring].reshape(level.networks, -1)[
            module // level.modules
        ]
        weights = np.where(seen, config.weight_limit, config.lowest_weight)
        return write_commands(config, "weights", module, np.arange(level.inputs), weights)

    def write(self) -> Words:
        """Values and addresses at, inside and just outside their ranges."""
        config, random = self.config, self.random
        op = Op(random.choice(list(WRITES)))
        (low, high), codes = ranges(config)[WRITES[op]], 1 << config.result_layout[WRITES[op]].width
        value = self._near(low - 1, high + 1)
        level = config.levels[random.integers(len(config.levels))]
        return commands(
            config,
            op,
            module=self._near(level.first, level.span.stop),
            place=self._near(0, level.places.get(WRITES[op], 1)),
            argument=value + codes if value < 0 else value,
        )

    def directed(self) -> Words:
        return each_then_read(self.config, np.array(list(islice(self.limits, 6))))

    def setting(self) -> Words:
        setting = self.config.settings[self.random.integers(len(self.config.settings))]
        return commands(self.config, setting.op, argument=abs(self._near(0, setting.maximum + 1)))

    def usual_settings(self) -> Words:
        settings = self.config.settings
        return commands(
            self.config, [each.op for each in settings], argument=[each.initial for each in settings]
        )

    def anything(self) -> Words:
        """Any opcode, with any bits in the other fields."""
        layout = self.config.command_layout
        fields = {
            name: self.random.integers(1 << layout[name].width) for name in ("argument", "module", "place")
        }
        return commands(self.config, self.random.integers(1 << OP_BITS), inputs=self.patterns[:1], **fields)


_EPISODES = {
    _Stimulus.learn: 30,
    _Stimulus.query: 12,
    _Stimulus.read: 14,
    _Stimulus.clear: 0.5,
    _Stimulus.imprint: 5,
    _Stimulus.write: 20,
    _Stimulus.directed: 7,
    _Stimulus.setting: 7,
    _Stimulus.usual_settings: 4,
    _Stimulus.anything: 7,
}


def _random_commands(stimulus: _Stimulus) -> Iterator[Words]:
    """One-beat operations without end. The first reads what the core starts with."""
    shares = _EPISODES | ({_Stimulus.respond: 12} if stimulus.config.respond else {})
    episodes, read = list(shares), stimulus.read()
    chances = np.array(list(shares.values())) / sum(shares.values())
    waiting = read
    while True:
        while len(waiting) < _READ_INTERVAL - 1:
            episode = episodes[stimulus.random.choice(len(episodes), p=chances)]
            waiting = np.concatenate([waiting, episode(stimulus)])
        yield np.concatenate([waiting[: _READ_INTERVAL - 1], read])
        waiting = waiting[_READ_INTERVAL - 1 :]


def pm_batches(model: PMModel, count: int, seed: int) -> Iterator[Vectors]:
    """The first `count` operations of the seed's sequence."""
    config = model.config
    blocks = _random_commands(_Stimulus(config, seed))
    size = max(_INPUTS_PER_BATCH // (config.inputs + config.total_modules + 16) // _READ_INTERVAL, 1)
    for start in range(0, count, size * _READ_INTERVAL):
        left = count - start
        sent = np.concatenate(list(islice(blocks, min(size, -(-left // _READ_INTERVAL)))))[:left]
        yield Vectors(sent, answer(model, sent))
