"""Properties of a PM core."""

from typing import Any

from amaranth import Cat, Signal

from neural_cortex.golden.pm.codes import Status
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.hdl.pm.contents import Rows
from neural_cortex.hdl.pm.core import PMCore
from neural_cortex.hdl.pm.module import PMModule

from .harness import Harness
from .streams import ends, holds_under_stall


def _in_range(config: PMConfig, weights: Any) -> Any:
    values = [weight.as_signed() if config.signed else weight for weight in weights]
    return Cat((value >= config.lowest_weight) & (value <= config.weight_limit) for value in values).all()


def learning_stays_in_range(config: PMConfig) -> Harness:
    """A module's update gives weights in range, even from weights that are not."""
    h = Harness(PMModule(config, config.top))
    module = h.design.ports
    h.claim("new_weights_are_in_range", _in_range(config, module.new_code.weights))
    h.cover("a_weight_is_clipped", h.design.probes.moved[0] > config.weight_limit)
    return h


def core_is_sound(config: PMConfig) -> Harness:
    h = Harness(PMCore(config))
    m, core, levels = h.m, h.design.ports, h.design["levels"].ports
    ready, result = h.design.states["READY"], core.result
    holds_under_stall(h, "result", result)
    holds_under_stall(h, "fires", levels.fires)

    most = 2 + len(config.levels)
    owed = h.count(ends(core.command), ends(result), most)
    at_rest = ready & core.command.ready & levels.idle & ~result.valid
    h.claim("one_result_each", (owed <= most) & (at_rest == (ready & levels.idle & (owed == 0))))
    h.claim("one_result_each", owed != 0, when=result.valid)
    h.cover("a_result_leaves_while_another_is_owed", ends(result) & (owed > 1))

    wiped, refused, changed = Signal(), Signal(), Signal()
    m.d.sync += wiped.eq(wiped | ready)
    for rows in h.design.all(Rows):
        if "weights" in rows.ports.read_data.shape().members:
            for weights in _stored_weights(rows):
                h.claim("weights_stay_in_range", _in_range(config, weights), when=wiped)
                h.cover("a_weight_is_at_the_limit", wiped & (weights[0] == config.weight_limit))

    writes = Cat(rows.ports.write for rows in h.design.all(Rows)).any()
    settings = levels.settings.as_value()
    with m.If(ready):
        m.d.sync += changed.eq(0)
    with m.Else():
        m.d.sync += changed.eq(changed | writes | (settings != h.past(settings)))
    m.d.comb += refused.eq(result.valid & (result.payload.status == Status.INVALID) & ~h.past(result.valid))
    h.claim("refusal_changes_nothing", ~changed, when=refused)
    h.cover("a_command_is_refused", refused)
    return h


def _stored_weights(rows: Any) -> list[Any]:
    if rows.ports._slots == 1:
        return [rows.ports.read_data.weights]
    return [rows.ports.read_data.shape()(rows["ram"].word(slot)).weights for slot in range(rows.ports._slots)]
