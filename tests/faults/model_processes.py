"""Finds the processes that this test has caused, and no others: it adopts their orphans, so all descend from it."""

import ctypes
import os
import signal
from pathlib import Path
from typing import NamedTuple, Optional

from model import expect

PR_SET_CHILD_SUBREAPER = 36
SUPERVISOR, INIT, GATEWAY, CLIENT, HELPER = "supervisor", "init", "gateway", "client", "helper"
ROLES = {"ephrund": SUPERVISOR, "ephrun-init": INIT, "ephrun-gateway": GATEWAY, "ephrun": CLIENT, "git": HELPER}
# Nothing else in the test waits for these.
ORPHANS = {"ephrund", "ephrun-init", "ephrun-gateway", "git"}
GOOD_ENDS = {0, 1, 128, -signal.SIGKILL, -signal.SIGPIPE}


class Process(NamedTuple):
    name: str
    state: str
    parent: int


def read_process(pid: int) -> Optional[Process]:
    try:
        head, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(") ")
        state, parent = rest.split()[:2]
    except (OSError, ValueError):
        return None
    return Process(head.partition("(")[2], state, int(parent))


class Family:
    def __init__(self) -> None:
        if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0) < 0:
            raise OSError(ctypes.get_errno(), "cannot adopt orphans")
        self.strangers: set[int] = set()

    def members(self) -> dict[int, Process]:
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        self.strangers &= pids
        rest = {pid: process for pid in pids - self.strangers - {os.getpid()} if (process := read_process(pid))}
        found: dict[int, Process] = {}
        while new := [pid for pid, process in rest.items() if process.parent == os.getpid() or process.parent in found]:
            found.update((pid, rest.pop(pid)) for pid in new)
        # One whose parent has just died may be ours all the same.
        self.strangers.update(pid for pid, process in sorted(rest.items())
                              if process.parent == 0 or process.parent in self.strangers)
        return found

    def living(self) -> dict[str, list[int]]:
        """By role. It also reaps the orphans, none of which may have crashed by itself."""
        members = self.members()
        roles: dict[str, list[int]] = {role: [] for role in ROLES.values()}
        for pid, process in members.items():
            parent = members.get(process.parent)
            if process.state == "Z" and not parent and process.name in ORPHANS:
                end = os.waitstatus_to_exitcode(os.waitpid(pid, os.WNOHANG)[1])
                expect(end in GOOD_ENDS, f"{process.name} ended with status {end}")
            elif process.name == "git" and not (parent and parent.name in ("ephrund", "ephrun-init")):
                continue  # the test's own
            elif process.state != "Z" and process.name in ROLES:
                # Init's forks keep its name: they rename a directory, or are about to become a command.
                is_fork = process.name == "ephrun-init" and parent and parent.name == process.name
                roles[HELPER if is_fork else ROLES[process.name]].append(pid)
        return roles
