"""Counts what an instance's processes hold. The benchmark adopts orphans, so they are all its descendants."""

import contextlib
import ctypes
import os
import re
import sys
import time
from pathlib import Path
from typing import Iterable, NamedTuple

PR_SET_CHILD_SUBREAPER = 36
# Longer than any of ephrun's timers but the one that drops spares, whose countdown ticks each second.
QUIET_SECONDS = 6
PATIENCE_SECONDS = 120


class Memory(NamedTuple):
    pss_kib: int
    anonymous_kib: int  # the rest is the programs' code, which all that run them share


def adopt_orphans() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0) < 0:
        raise OSError(ctypes.get_errno(), "cannot adopt orphans")


def read(path: str) -> str:
    """Empty if the process has gone."""
    try:
        return Path(path).read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def add_up(label: str, text: str) -> int:
    return sum(map(int, re.findall(rf"^{label}:\s+(\d+)", text, re.MULTILINE)))


def descendants() -> dict[int, str]:
    """The living ones, with their programs' names."""
    children: dict[int, dict[int, str]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        head, _, rest = read(f"/proc/{pid}/stat").rpartition(") ")
        if rest and rest[0] != "Z":
            children.setdefault(int(rest.split()[1]), {})[int(pid)] = head.partition("(")[2]
    found: dict[int, str] = {}
    parents = [os.getpid()]
    while parents:
        born = children.get(parents.pop(), {})
        found |= born
        parents += born
    return found


def memory(pids: Iterable[int]) -> Memory:
    text = "".join(read(f"/proc/{pid}/smaps_rollup") for pid in pids)
    return Memory(add_up("Pss", text), add_up("Pss_Anon", text))


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def threads(pid: int) -> list[str]:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return os.listdir(f"/proc/{pid}/task")
    return []


def switches(pids: Iterable[int]) -> dict[str, int]:
    """How often each thread has left a processor."""
    return {thread: add_up(r"\w+_ctxt_switches", read(f"/proc/{pid}/task/{thread}/status"))
            for pid in pids for thread in threads(pid)}


def wake_ups(seconds: float) -> int:
    """Of all descendants within that time. A thread that ends counts as one."""
    before = switches(descendants())
    time.sleep(seconds)
    after = switches(descendants())
    return sum(count - before.get(thread, 0) for thread, count in after.items()) + len(before.keys() - after.keys())


def wait_for_rest() -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    quiet_seconds = 0
    while quiet_seconds < QUIET_SECONDS:
        quiet_seconds = 0 if wake_ups(2) else quiet_seconds + 2
        if time.monotonic() > deadline:
            sys.exit(f"ephrun's processes still wake up after {PATIENCE_SECONDS} idle seconds")


def disk_kib(path: Path) -> int:
    """An overlay's work directory may be unreadable, and is empty."""
    blocks = path.lstat().st_blocks
    for directory, directories, files in os.walk(path):
        blocks += sum(Path(directory, name).lstat().st_blocks for name in directories + files)
    return blocks // 2
