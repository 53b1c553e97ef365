"""The float reference as a user holds it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decorrgen.fixedpoint import Samples, Values, to_values
from decorrgen.golden import local_float
from decorrgen.golden.controls import DC_SETTLED, State
from decorrgen.golden.model import Model
from decorrgen.spec import Spec, Status


@dataclass(frozen=True)
class FloatOutput:
    values: Values
    status: NDArray[np.uint8]  # `Status` flags, one for each sample of each run


class FloatModel(Model):
    """The same recursion in float64, used in the same way as `GoldenModel`."""

    def __init__(self, spec: Spec, runs: int | None = None, threads: int | None = None) -> None:
        super().__init__(spec, runs, threads)
        self._memory = local_float.Memory.initial(self._path, self._run_count)
        self._constants = local_float.Constants.of(self._path)

    def process(self, x: Samples, freeze: ArrayLike | None = None) -> FloatOutput:
        """Integers are codes of the input format. Floats and `Fxp` are taken as they are."""
        u = np.require(
            self._with_runs_axis(to_values(x, self._path.input)), requirements=["C", "A", "W"]
        )
        y = np.empty_like(u)
        status = np.empty((len(u), self._run_count), np.uint8)
        marks = self._marks(len(u), freeze)

        def work(runs: tuple[int, int]) -> None:
            run = local_float.run_local_float
            run(self._memory, u, marks, y, status, runs, self.samples, self._constants)

        self._share_out(work, self._run_count, len(u))
        return FloatOutput(self._as_given(y), self._as_given(status))

    @property
    def weights(self) -> Values:
        return self._runs_last(self._memory.w)

    taps = weights

    def snapshot(self) -> State:
        memory = self._memory
        powers = np.stack([memory.scalars["beta_x"], memory.scalars["beta_y"]], axis=-1)
        parts = memory.used_w, memory.dc, powers * self.spec.step.normalize
        return State(*map(self._runs_last, parts))

    def _runs_last(self, array: Values) -> Values:
        return self._as_given(np.moveaxis(array, 0, -1).copy())

    def _set_step(self, shifted_code: int) -> None:
        self._constants = self._constants._replace(eta0=self.step_size)
        if not self.spec.step.normalize:
            self._memory.scalars["eta"] = self.step_size

    def _set_weights(self, weights: Values, status: Status) -> None:
        memory = self._memory
        memory.w[:] = memory.used_w[:] = weights.transpose(2, 0, 1)
        memory.scalars["resume_at"] = self.samples + self._path.update_delay
        memory.scalars["reload_at"] = -1
        memory.scalars["restarted"] = Status.RESTARTED in status

    def _set_state(self, state: State) -> None:
        memory = self._memory
        self._set_weights(state.weights, Status(0))
        memory.dc[:], memory.past_x[:] = state.dc.T * self.spec.remove_dc, 0
        memory.scalars["dc_samples"] = DC_SETTLED
        memory.scalars["beta_x"], memory.scalars["beta_y"] = state.powers
