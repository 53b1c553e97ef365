"""What can be done to a model between samples and with each, as to the core at run time."""

from dataclasses import dataclass

from decorrgen.fixedpoint import Values

# Bits of a sample's mark.
IGNORED = 1  # s_axis_tuser: nothing is learnt from this sample
FROZEN = 2  # FREEZE: this sample's update is not made
POWERS_LOADED = 4  # the powers were loaded just before this sample, and do not take it in
CONTROLLED = IGNORED | FROZEN | POWERS_LOADED
SHUT = 8  # channel 0's gate is low. The next bit is channel 1's

# A sample count by which the DC estimates have reached their slowest pace.
DC_SETTLED = 1 << 40


@dataclass(frozen=True)
class State:
    """What a warm start needs, as exact values. With `runs`, each array has that axis last."""

    weights: Values  # as the model's
    dc: Values  # [channels], after the input shift; zero without DC removal
    powers: Values  # of x and of y, after any axis of layers; zero if the step needs none
