"""The flags that accompany each output sample."""

from enum import IntFlag


class Status(IntFlag):
    """One bit for each status pin, named as the pin is."""

    SATURATED = 1
    RESTARTED = 2
    LEAKING = 4


STATUS_PINS = [str(flag.name).lower() for flag in Status]
