"""One module's datapath: a code unit and its predictor."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.pm.config import TOLERANCE_BITS, Level, PMConfig

from ..lib.arithmetic import at_least
from ..lib.pipeline import delay
from ..lib.probes import Probed
from .contents import row_of
from .schedule import LAST_TERMS, Schedule
from .sums import clip, negated_if, pipelined_sum, times

CODE_PARTS = ("weights", "enabled")
"""The state that evaluation needs. The rest is read only to adapt, and is kept with the predictor."""


def threshold_shape(config: PMConfig, level: Level) -> range:
    """Wide enough for a threshold less its relief and priming."""
    return range(-4 * config.full(level), config.full(level) + 1)


class PMModule(Probed, wiring.Component):
    """The datapath of one module, a code unit and its predictor, by the rule of `golden.pm.network`.

    It is a pipeline that takes a module's state on every clock and never stalls. Each port is valid at the
    step of the `Schedule` that its comment gives.
    """

    def __init__(self, config: PMConfig, level: Level) -> None:
        self._config, self._level, self._schedule = config, level, Schedule(config, level)
        fields = config.module_fields(level.inputs, level.modules)
        self.code_fields = [field for field in fields if field.name in CODE_PARTS]
        self.predictor_fields = [field for field in fields if field.name not in CODE_PARTS]
        code, predictor = row_of(self.code_fields), row_of(self.predictor_fields)
        verdict = data.StructLayout(
            {
                "fires": 1,
                "responds": 1,
                "enabled": 1,
                "locked": int(config.attention > 0),
                "halvings": range(len(config.damping_steps(level)) + 1),
            }
        )
        super().__init__(
            {
                "code": In(code),  # read, when evaluating; update, when adapting
                "idle_limit": In(config.countdown_bits),
                "hold_limit": In(config.countdown_bits),
                # Evaluating
                "evaluate": In(1),  # read
                "x": In(level.inputs),  # read
                "threshold": In(threshold_shape(config, level)),  # activate
                "priming_threshold": In(threshold_shape(config, level)),  # activate
                "verdict": Out(verdict),  # activate
                "expects": Out(level.inputs),  # activate: its positive weights, if it is primed
                **{field.name: Out(signed(field.width)) for field in config.sum_fields},  # activate
                # Adapting
                "adapt": In(1),  # read
                "predictor": In(predictor),  # read
                "others_fire": In(level.modules),  # read: the other modules that fire
                "stored_verdict": In(verdict),  # compare: this module's own verdict
                "recruited": In(1),  # decide: it is the next spare, and all in use are locked
                "novel": In(1),  # decide: nothing in its network fires
                "new_predictor": Out(predictor),  # decide
                "move": In(1),  # update
                "learned_x": In(level.inputs),  # update
                "new_code": Out(code),  # store
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        schedule = self._schedule
        weights = _named_signals(m, self.code.weights, "weight", is_signed=self._config.signed)
        self._evaluate(m, weights)

        waited = schedule.decide - schedule.read
        old = schedule.carry(m, self.predictor, waited, "predictor")
        verdict = schedule.carry(m, self.stored_verdict, 1, "verdict")
        error = self._error(m)
        if self._config.predictor:
            self._update_predictor(m, old, schedule.carry(m, self.others_fire, waited, "others_fire"), error)
        idle = self._count_down(m, old, verdict, error)
        added, reclaimed = self._attend(m, old, verdict) if self._config.attention else (Const(0), Const(0))
        self._update_code(
            m, weights, self._step(m, verdict, error, idle, self._toss(m, old)), idle, reclaimed
        )
        self.probe(added=added, reclaimed=reclaimed)
        m.d.comb += self.new_code.enabled.eq(
            delay(m, self.code.enabled ^ (added | reclaimed), name="enabled")
        )
        return m

    def _evaluate(self, m: Module, weights: list[Any]) -> None:
        config, level, schedule = self._config, self._level, self._schedule
        limit, waited = config.weight_limit, schedule.activate - schedule.read
        products = [negated_if(~x, weight) for x, weight in zip(self.x, weights, strict=True)]
        sizes = [negated_if(weight[-1], weight) for weight in weights] if config.signed else weights
        activation = pipelined_sum(
            m, products, range(-limit, limit + 1), self.evaluate, "activation"
        )  # equation 1
        strength = pipelined_sum(m, sizes, range(limit + 1), self.evaluate, "strength")
        enabled = schedule.carry(m, self.code.enabled, waited, "enabled")

        allowed = times(config.tolerances[level.number], strength) >> TOLERANCE_BITS
        halvings = Const(0)
        for count, step in enumerate(config.damping_steps(level), 1):
            halvings = Mux(at_least(strength, step), count, halvings)
        m.d.comb += [
            self.verdict.fires.eq(enabled & (activation > self.threshold)),
            self.verdict.responds.eq(enabled & ~(activation + allowed - strength)[-1]),
            self.verdict.enabled.eq(enabled),
            self.verdict.locked.eq(strength == config.full(level)),
            self.verdict.halvings.eq(halvings),
        ]
        if config.respond:
            m.d.comb += self.sum.eq(activation)
        if config.feedback and level.number:
            positive = schedule.carry(
                m, Cat(~weight[-1] & weight.any() for weight in weights), waited, "positive"
            )
            m.d.comb += self.expects.eq(Mux(enabled & (activation > self.priming_threshold), positive, 0))

    def _error(self, m: Module) -> Any:
        """The response less the prediction of equation 2. Equation 3 is its square."""
        config = self._config
        error = Signal(range(-config.one, config.one + 1), reset_less=True)
        predicted = Const(0)
        if config.predictor:
            terms = [
                Mux(fires, weight, 0)
                for fires, weight in zip(self.others_fire, self.predictor.predictors, strict=True)
            ]
            total = pipelined_sum(m, terms, range(config.one), self.adapt, "prediction", LAST_TERMS)
            self.probe(prediction=total)
            predicted = Mux(at_least(total, config.one), config.one, total[: config.predictor_bits])
        m.d.sync += error.eq(self.stored_verdict.responds.shift_left(config.predictor_bits) - predicted)
        return error

    def _update_predictor(self, m: Module, old: Any, others_fire: Any, error: Any) -> None:
        config = self._config
        change = error.shift_right(config.predictor_shift)
        changed = [
            weight + Mux(fires, change, 0) for weight, fires in zip(old.predictors, others_fire, strict=True)
        ]
        clipped = [
            clip(each, 0, config.one - 1)[: config.predictor_bits]
            for each in _named_signals(m, changed, "changed")
        ]
        m.d.comb += self.new_predictor.predictors.eq(Cat(clipped))

    def _count_down(self, m: Module, old: Any, verdict: Any, error: Any) -> Any:
        """An unpredicted response restarts the countdown. Returns whether the module's time has run out."""
        unpredicted = ~error[-1] & at_least(error[:-1], self._config.surprise + 1)
        limit = Mux(verdict.fires, self.hold_limit, self.idle_limit)
        runs_out = ~old.countdown[1:].any()
        m.d.comb += self.new_predictor.countdown.eq(
            Mux(unpredicted, limit, Mux(runs_out, 0, old.countdown - 1))
        )
        return Mux(unpredicted, limit == 0, runs_out)

    def _toss(self, m: Module, old: Any) -> Any:
        m.d.comb += self.new_predictor.coin.eq(Cat(Const(1, 2), old.coin) + old.coin)  # 5 × coin + 1
        return self.new_predictor.coin[-1]

    def _attend(self, m: Module, old: Any, verdict: Any) -> tuple[Any, Any]:
        """Returns whether the module is added and whether it is reclaimed, at the update."""
        added = self.recruited & ((old.trial == 0) | self.novel)
        on_trial = verdict.enabled & ~verdict.locked
        reclaimed = on_trial & at_least(old.trial, self._config.attention)
        restarts = added | (verdict.enabled & verdict.locked)
        m.d.comb += self.new_predictor.trial.eq(
            Mux(restarts, 0, Mux(on_trial & ~reclaimed, old.trial + 1, old.trial))
        )
        return delay(m, added, name="added"), delay(m, reclaimed, name="reclaimed")

    def _step(self, m: Module, verdict: Any, error: Any, idle: Any, coin: Any) -> Any:
        """How far the code weights move, at the update: by equation 4, or by a coin if they decay."""
        config = self._config
        step = Signal(range((config.one >> config.code_shift) + 1), reset_less=True)
        growth = Mux(verdict.responds, error[config.code_shift : -1] >> verdict.halvings, 0)
        m.d.sync += step.eq(Mux(idle, coin & verdict.enabled, growth))
        return Cat(step, 0).as_signed()

    def _update_code(self, m: Module, weights: list[Any], step: Any, idle: Any, reclaimed: Any) -> None:
        """One adder a weight serves both learning, with the input's sign, and decay, against its own."""
        config, decays = self._config, delay(m, idle, name="decays")
        moved = [
            Signal(signed(max(len(weight), len(step)) + 1), name=f"moved_{n}", reset_less=True)
            for n, weight in enumerate(weights)
        ]
        with m.If(self.move):
            for new, weight, x in zip(moved, weights, self.learned_x, strict=True):
                down = Mux(decays, ~weight[-1], ~x)
                blank = (decays & (weight == 0)) | reclaimed
                m.d.sync += new.eq(Mux(blank, 0, weight + negated_if(down, step)))
        clipped = [
            clip(new, config.lowest_weight, config.weight_limit)[: config.weight_bits] for new in moved
        ]
        self.probe(moved=moved, decays=decays, step=step)
        m.d.comb += self.new_code.weights.eq(Cat(clipped))


def _named_signals(m: Module, values: Any, name: str, *, is_signed: bool = True) -> list[Any]:
    """Each value as a signed signal of its own, to see in a waveform; an unsigned one gains a sign bit."""
    signals = [
        Signal(signed(len(value) + (not is_signed)), name=f"{name}_{n}") for n, value in enumerate(values)
    ]
    m.d.comb += [signal.eq(value) for signal, value in zip(signals, values, strict=True)]
    return signals
