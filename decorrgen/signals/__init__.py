"""Synthetic sources, and reading and writing recordings."""

from decorrgen.signals.recording import SignalSource, open_recording, recording_writer
from decorrgen.signals.signal import Signal, looped
from decorrgen.signals.source import Source, load_source, synthesise
from decorrgen.signals.stress import recovery_signal, stress_signal

__all__ = [
    "Signal",
    "SignalSource",
    "Source",
    "load_source",
    "looped",
    "open_recording",
    "recording_writer",
    "recovery_signal",
    "stress_signal",
    "synthesise",
]
