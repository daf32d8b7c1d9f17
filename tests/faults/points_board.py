"""The test's side of src/base/fault.c: the file through which a point is armed, and tells that it was passed."""

import ctypes
import mmap
import os
import re
from pathlib import Path

VARIABLE = "EPHRUN_FAULT_BOARD"
ANY_POINT = "*"
ACTION_NONE, ACTION_HOLD, ACTION_KILL_HELPER = range(3)
Name = ctypes.c_char * 48


class Layout(ctypes.Structure):
    _fields_ = [("countdown", ctypes.c_int), ("action", ctypes.c_int), ("sprung", ctypes.c_int),
                ("passed", ctypes.c_uint), ("armed", Name), ("trail", Name * 1023)]


def programs(ephrun: Path) -> list[Path]:
    """It and those that it runs, in a build directory or installed."""
    directory = ephrun.resolve().parent
    return [path for place in (directory, directory.parent / "libexec/ephrun") for path in place.glob("ephrun*")
            if path.is_file()]


def declared_points(ephrun: Path) -> set[str]:
    return {name.decode() for path in programs(ephrun)
            for name in re.findall(rb"fault-point:([\w.]+)", path.read_bytes())}


class Board:
    def __init__(self) -> None:
        file = os.memfd_create("board")
        os.ftruncate(file, ctypes.sizeof(Layout))
        self.shared = Layout.from_buffer(mmap.mmap(file, 0))
        self.variables = {VARIABLE: f"/proc/{os.getpid()}/fd/{file}"}

    def take_trail(self) -> list[str]:
        """The points that were passed since the last call, in order."""
        trail = [name.value.decode() for name in self.shared.trail[:self.shared.passed]]
        ctypes.memset(self.shared.trail, 0, ctypes.sizeof(self.shared.trail))
        self.shared.passed = 0
        return [name for name in trail if name]

    def arm(self, point: str, occurrence: int, action: int) -> None:
        self.shared.sprung = 0
        self.shared.armed = point.encode()
        self.shared.action = action
        self.shared.countdown = occurrence

    def is_sprung(self) -> bool:
        return bool(self.shared.sprung)

    def disarm(self) -> None:
        """Lets go of whoever is held."""
        self.shared.countdown = 0
        self.shared.action = ACTION_NONE
        self.shared.sprung = 0
