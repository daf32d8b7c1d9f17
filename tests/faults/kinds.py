"""The kinds of fault test. Each is the program tests/faults/NAME.py, with the arguments of model.kind_parser().

It runs as any other test does: see tests/harness.py. What it prints is shown after the long form, and after a failure.
"""

from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    once: bool = False  # of several builds, the first runs it; else the last, which has sanitizers and fault points
    as_root: bool = False
    long_only: bool = False


KINDS = [
    Kind("failing_calls", once=True),
    Kind("failing_allocations", once=True),
    Kind("full_disks", once=True),
    Kind("power", once=True),
    Kind("release", once=True),
    Kind("points"),
    Kind("kills"),
]
