"""The clock-by-clock schedule of the full array. docs/architecture.md draws it.

Times count clocks from the one in which a sample is accepted, and say when a register shows
that sample's value on line 0. Line i runs i clocks behind.
"""

from dataclasses import dataclass
from typing import NamedTuple

CELL_PRODUCT = 1  # a partial sum runs this far behind its x
CELL_UPDATE = 2  # from z at a cell's input to the clock in which the weight is written
RESTART_LEAD = 3  # from reading an alarm to the reloaded weight


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


class Loops(NamedTuple):
    """Clocks from a sample's use of W to the first use of a W that depends on it, by route."""

    update: int
    restart: int
    step: int


@dataclass(frozen=True)
class Stages:
    """Pipeline lengths that hold at any sample rate, counted from x entering the array."""

    channels: int
    scales_update: bool
    root_bits: tuple[int, int, int] | None  # of sqrt(beta_x), sqrt(beta_y) and the gain

    @property
    def y(self) -> int:
        """The cells of a line, then the output rounding."""
        return CELL_PRODUCT + self.channels + 1

    @property
    def status(self) -> int:
        """The flags of all lines are gathered one line a clock."""
        return self.y + self.channels

    @property
    def scale(self) -> int:
        """From reading a past y to z: the read, the gain's product if any, the rounding."""
        return 2 + self.scales_update

    @property
    def update_lead(self) -> int:
        """From reading a past y to the updated weight."""
        return self.scale + CELL_UPDATE + 1

    @property
    def roots(self) -> tuple[int, int]:
        """sqrt(beta_x) and sqrt(beta_y): square, sum the lines, smooth, load, a clock a bit."""
        x_bits, y_bits, _ = self.root_bits or (0, 0, 0)
        loaded = 1 + self.channels + 1 + 1
        return loaded + x_bits, self.y + loaded + y_bits

    @property
    def gain(self) -> int:
        """After both roots: their product, the sum with delta, the load, a clock a bit."""
        return max(self.roots) + 3 + self.root_bits[2] if self.root_bits else 0

    @property
    def loops(self) -> Loops:
        # A value written to a history memory can be read one clock later.
        return Loops(
            update=self.y + 1 + self.update_lead,
            restart=self.status + 1 + RESTART_LEAD,
            step=self.gain + self.update_lead if self.root_bits else 1,
        )


@dataclass(frozen=True)
class Timing:
    stages: Stages
    cycles_per_sample: int
    front_end: int  # clocks until x is ready for the array

    @property
    def x(self) -> int:
        """x waits, if it must, for the update of the sample before it to get ahead."""
        return max(self.front_end, 1 + self.stages.update_lead - self.cycles_per_sample)

    @property
    def y(self) -> int:
        return self.x + self.stages.y

    @property
    def status(self) -> int:
        return self.x + self.stages.status

    @property
    def new_weight(self) -> int:
        """A sample's update lands just in time for the earliest next sample."""
        return self.x + self.cycles_per_sample

    @property
    def history_read(self) -> int:
        return self.new_weight - self.stages.update_lead

    @property
    def latency(self) -> int:
        """From the input transfer to `m_axis_tvalid`: write the output memory, then read it."""
        return self.status + 2

    @property
    def capacity(self) -> int:
        """Samples that can be inside at once: what full rate needs, and one spare."""
        return ceil_div(self.latency, self.cycles_per_sample) + 1

    @property
    def settled(self) -> int:
        """By now the sample has left every pipeline and the last cell has its update."""
        return self.new_weight + self.latency
