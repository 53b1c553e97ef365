"""What the cells do with each update."""

from amaranth import C, Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.block import Block, stage, wire
from decorrgen.hdl.history import history
from decorrgen.hdl.line import Event
from decorrgen.hdl.link import Command
from decorrgen.spec import Datapath


class Guard(Block):
    """Commands the cells to adapt, to leak, or to load W(0): after a reset, or an alarm.

    `store` comes with a sample's `events`. `recall` asks for a sample's `command`, which follows
    two clocks later and holds, as does `restarted`; `gain_square` is due in between. Updates that
    would use a y from before a load are skipped.
    """

    kind = "guard"

    def __init__(self, path: Datapath) -> None:
        ports = {
            "store": In(1),
            "events": In(len(Event)),
            "recall": In(1),
            "gain_square": In(path.step.gain_square_bits),
            "command": Out(len(Command)),
            "restarted": Out(1),
        }
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        path = self.path
        deciding = stage(m, "deciding", self.recall, reset=True)
        oldest = max(path.update_delay, path.restart_delay, 1)
        age = Signal(range(oldest + 1))
        loaded = Signal()
        restart = C(0)
        if path.spec.guard.restart:
            past_alarm = history(
                *(m, path, "alarms", self._alarm(m)),
                write=self.store,
                read=self.recall,
                depth=path.restart_delay + 1,
            )
            restart = wire(m, "restart", loaded & _at_least(age, path.restart_delay) & past_alarm)
        reload = wire(m, "reload", restart | ~loaded)
        command = {
            Command.ADAPT: _at_least(age, path.update_delay) & ~reload,
            Command.RELOAD: reload,
            Command.LEAK: self._leak_strobe(m, deciding & loaded),
        }
        with m.If(deciding):
            m.d.sync += [
                loaded.eq(1),
                age.eq(Mux(reload, 0, age + (age != oldest))),
                self.command.eq(Cat(command[bit] for bit in Command)),
                self.restarted.eq(restart),
            ]

    def _alarm(self, m: Module) -> Value:
        negative, overloaded = self.events[Event.NEGATIVE], self.events[Event.OVERLOADED]
        if not (samples := self.path.spec.guard.overload_samples):
            return negative
        overload_run = Signal(range(max(samples, 2)))
        long_enough = overload_run == samples - 1
        with m.If(self.store):
            m.d.sync += overload_run.eq(Mux(overloaded, overload_run + ~long_enough, 0))
        return wire(m, "alarm", negative | (overloaded & long_enough))

    def _leak_strobe(self, m: Module, advance: Value) -> Value:
        """High on a share gain^2 of the updates, so that the leak follows the step."""
        frac = 2 * self.path.step.gain_frac
        if frac == 0:
            return C(1)
        leak_phase = Signal(frac)
        advanced = wire(m, "advanced", leak_phase + self.gain_square)
        with m.If(advance):
            m.d.sync += leak_phase.eq(advanced)
        return advanced[frac]


def _at_least(count: Signal, bound: int) -> Value:
    # Verilator's lint objects to comparing an unsigned value with zero.
    return count >= bound if bound else C(1)
