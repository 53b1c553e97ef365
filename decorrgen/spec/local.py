"""The Spec of the local rule, W += eta (I - y y^T), and its defaults."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Format, Rounding
from decorrgen.spec.datapath import Datapath
from decorrgen.spec.layout import ceil_div, full_layout, layouts
from decorrgen.spec.names import check_module_name
from decorrgen.spec.tables import (
    DERIVED,
    MAX_CHANNELS,
    MAX_WEIGHT_BITS,
    AnyCase,
    Array,
    Dc,
    Formats,
    GainOrMatrix,
    Guard,
    Ports,
    Step,
    Table,
)

DSP_BITS = 18
# Up to here a product takes fewer LUTs than an FPGA has for each of its DSP blocks.
MAX_LUT_UPDATE_BITS = 10
# Fewer refreshes than the pipeline could manage: the step moves slowly, and the models run faster.
MIN_AUTO_INTERVAL = 64


class LocalSpec(Table):
    """A validated spec in which every default has been resolved. See docs/spec.md."""

    version: Annotated[int, Field(ge=1, le=1)] = 1
    name: Annotated[str, AfterValidator(check_module_name)] = "whitener"
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)]
    rule: Annotated[Literal["local"], AnyCase] = "local"
    layers: Annotated[int, Field(ge=1, le=1)] = 1
    input_shift: Annotated[int, Field(ge=-32, le=32)] = 0
    initial_weight: GainOrMatrix = DERIVED
    remove_dc: bool = True
    control: Annotated[Literal["none", "axi-lite"], AnyCase] = "none"
    formats: Formats = Formats()
    step: Step = Step()
    dc: Dc = Dc()
    guard: Guard = Guard()
    array: Array = Array()
    ports: Ports = Ports()

    @property
    def datapath(self) -> Datapath:
        return Datapath(self)

    @property
    def step_varies(self) -> bool:
        return self.step.normalize or self.control != "none"

    @model_validator(mode="after")
    def _resolve(self) -> Self:
        self._resolve_formats()
        self._resolve_array()
        self.datapath.check()
        return self

    def _fill(self, table: str, **defaults: object) -> None:
        current = getattr(self, table)
        missing = {key: value for key, value in defaults.items() if getattr(current, key) is None}
        self.__dict__[table] = current.model_copy(update=missing)

    def _resolve_formats(self) -> None:
        x, y = self.formats.input, self.formats.output
        # A finer input can be quieter, and quieter input needs larger weights.
        depth = min(max(x.bits - 16, 0), 12) // 2
        # Defaults follow the input's full scale, so moving its binary point changes little.
        weight_int_bits = 12 + depth - (x.int_bits - 1)
        # Normalising divides the step by up to 2^5 full scales; rounding needs four bits more.
        step_bits = math.ceil(-math.log2(self.step.size)) + 9
        weight_frac = max(step_bits, DSP_BITS) + x.int_bits - 1
        self._fill(
            "formats",
            weight=Format(weight_int_bits, 0).with_bits(
                min(weight_int_bits + weight_frac, MAX_WEIGHT_BITS)
            ),
            update_bits=min(self._update_bits_needed(), y.bits),
        )
        weight, update_bits = self.formats.weight, self.formats.update_bits
        self._fill(
            "formats",
            multiplier_bits=min(DSP_BITS + depth, weight.bits),
            update_guard_bits=_room_in_dsp(update_bits, 6) if self.step_varies else 0,
        )
        self._fill("step", delta=x.full_scale * 2.0 ** -(7 + depth))
        self._fill("dc", extra_bits=_room_in_dsp(x.bits, 2))
        if self.initial_weight is None:
            self.__dict__["initial_weight"] = min(1.0, weight.full_scale / 2, 16 / x.full_scale)

    def _update_bits_needed(self) -> int:
        """A fixed step needs little of y, unless the output is meant to be very exact."""
        y = self.formats.output
        if self.step_varies or y.bits > 16 or self.formats.rounding is Rounding.FLOOR:
            return 16
        # The bias that rounding y leaves falls by 12 dB a bit, as the steady error does with 2^-4.
        return max(8, y.int_bits + max(3, math.ceil(-math.log2(self.step.size) / 4)))

    def _resolve_array(self) -> None:
        if self.array.cells == "auto":
            self._resolve_cells()
        path = self.datapath
        # Sharing halves a cell's multipliers, and adds one to each line.
        saves = path.products(shared=True).total() < path.products(shared=False).total()
        self._fill("array", shared_products=saves, lut_update=path.z.bits <= MAX_LUT_UPDATE_BITS)
        self._resolve_delays()

    def _resolve_cells(self) -> None:
        """The fewest that keep up. If none does, the check on the full array says so."""
        if self.array.sample_rate is None or self.array.clock is None:
            raise InputError('array.cells = "auto" needs array.sample_rate and array.clock, in Hz')
        for layout in layouts(self.channels):
            cells = "full" if layout.is_full else layout.cells
            trial = self.model_copy(
                update={"array": self.array.model_copy(update={"cells": cells})}
            )
            trial._resolve_delays()
            if trial.datapath.keeps_up:
                break
        self.__dict__["array"] = self.array.model_copy(update={"cells": cells})

    def _resolve_delays(self) -> None:
        path = self.datapath
        needed = ceil_div(path.stages.loops.update, path.layout.turns) - 1
        self._fill("array", update_delay=max(needed, 1))
        # The other loops follow the full array, so that for one delay all arrays give one output.
        delay, loops = self.array.update_delay, path.stages_of(full_layout(self.channels)).loops
        cycles = ceil_div(loops.update, delay + 1)
        # They get as many samples as they need so as not to lower the rate.
        interval = 1 << (ceil_div(loops.step, cycles) - 1).bit_length()
        self._fill("step", interval=max(interval, MIN_AUTO_INTERVAL) if delay else 1)
        self._fill("guard", restart_delay=max(delay, ceil_div(loops.restart, cycles) - 1))


def _room_in_dsp(bits: int, wanted: int) -> int:
    return min(max(DSP_BITS - bits, 0), wanted)
