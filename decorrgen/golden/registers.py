"""The control port as software sees it, over a golden model."""

import numpy as np
from numpy.typing import NDArray

from decorrgen.golden.controls import State
from decorrgen.golden.fixed_model import GoldenModel
from decorrgen.spec.registers import WORD_BITS, WORD_BYTES, Location, Order, Register

_WORD = (1 << WORD_BITS) - 1


class RegisterModel:
    """Each access happens between two samples of `model`. Whoever plays them keeps the counters."""

    def __init__(self, model: GoldenModel) -> None:
        self._model, self._map = model, model.spec.datapath.registers
        self.codes: dict[str, NDArray[np.int64]] = {
            name: np.full(register.shape, register.reset, np.int64)
            for name, register in self._map.items()
        }

    def read(self, address: int) -> int | None:
        """None if the port refuses."""
        place = self._map.locate(address)
        if place is None or "r" not in place.register.access:
            return None
        return self._code(place) >> WORD_BITS * place.word & _WORD

    def write(self, address: int, data: int, strobes: int = (1 << WORD_BYTES) - 1) -> bool:
        """Returns whether the port accepts."""
        place = self._map.locate(address)
        if place is None or "w" not in place.register.access:
            return False
        mask = sum(0xFF << 8 * byte for byte in range(WORD_BYTES) if strobes >> byte & 1)
        mask, data = (each << WORD_BITS * place.word for each in (mask, data))
        register = place.register
        code = _wrapped(self._code(place) & ~mask | data & mask, register)
        if register.name == "COMMAND":
            if code not in list(Order):
                return False
            self._obey(Order(code))
        else:
            codes = self.codes[register.name]
            codes[place.element] = codes[place.element[::-1]] = code
            self._model.frozen = bool(self.codes["FREEZE"])
            self._model.step_size = self._values("STEP")[0]
        if not register.buffered:
            self.codes["APPLIED_AT"][()] = self._model.samples & _WORD
        return True

    def _code(self, place: Location) -> int:
        return int(self.codes[place.register.name][place.element])

    def _values(self, name: str) -> NDArray[np.float64]:
        if name not in self._map:
            return np.zeros(self._model.spec.channels if name == "DC" else ())
        return np.asarray(np.ldexp(self.codes[name], -(self._map[name].frac or 0)))

    def _obey(self, order: Order) -> None:
        model = self._model
        if order is Order.RESTART:
            model.restart()
        elif order is Order.LOAD_WEIGHTS:
            model.load_weights(self._values("WEIGHT"))
        elif order is Order.LOAD:
            powers = np.array([self._values("POWER_X"), self._values("POWER_Y")])
            model.load(State(self._values("WEIGHT"), self._values("DC"), powers))
        else:
            state = model.snapshot()
            parts = {"WEIGHT": state.weights, "DC": state.dc}
            parts |= {"POWER_X": state.powers[0], "POWER_Y": state.powers[1]}
            for register in self._map.buffer:
                self.codes[register.name][...] = np.ldexp(parts[register.name], register.frac or 0)


def _wrapped(code: int, register: Register) -> int:
    offset = register.signed << (register.bits - 1)
    return (code + offset) % (1 << register.bits) - offset
