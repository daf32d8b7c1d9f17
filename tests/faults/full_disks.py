"""Runs each scenario on a small tmpfs with only so many blocks, or so many inodes, left: none, one, two and so on.

The full disk is the store's, the checkout's, or one that they share. Unlike a failed call, this also reaches what the
kernel writes for an overlay. The short form takes a sample.
"""

import contextlib
import errno
import itertools
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple

from failing import Tally, attempt, chosen_scenarios, expect_memory_agrees_with_store, skip, starving_parser, verify
from model import Instance, expect, temporary_instance
from model_scenarios import BY_NAME, Scenario

SHORT_TRIALS = 20
BLOCK = 4096
INSIDE = "FULL_DISKS_IN_NAMESPACE"
# The operations that must work whatever is left.
WAYS_OUT = ("discard", "gc")


class Fault(NamedTuple):
    disk: str
    resource: str

    def __str__(self) -> str:
        return f"few {self.resource} for {self.disk}"


FAULTS = [Fault(disk, resource) for disk in ("both", "the store", "the checkout") for resource in ("blocks", "inodes")]


def enter_namespace() -> None:
    """Mounts the disks as the root of a new namespace, and starts this program again there as the user."""
    disks = tempfile.mkdtemp()
    if subprocess.run(["unshare", "-Urm", "true"]).returncode != 0:
        skip("unshare cannot make a user namespace here")
    mount = 'for disk in small large; do mkdir "$0/$disk"; mount -t tmpfs -o size=16m,nr_inodes=2000 none "$0/$disk"; '
    os.execvpe("unshare", ["unshare", "-Urm", "sh", "-ec", mount + 'done; exec "$@"', disks, "unshare",
                           f"--map-user={os.getuid()}", f"--map-group={os.getgid()}", sys.executable, "-B", *sys.argv],
               {**os.environ, INSIDE: disks})


@contextlib.contextmanager
def instance_for(fault: Fault) -> Iterator[Instance]:
    with temporary_instance(options.program, Path(tempfile.mkdtemp())) as instance:
        instance.state = Path(tempfile.mkdtemp(dir=LARGE if fault.disk == "the checkout" else SMALL))
        instance.checkout = Path(tempfile.mkdtemp(dir=LARGE if fault.disk == "the store" else SMALL))
        instance.environment["EPHRUN_HOME"] = str(instance.state)
        yield instance


def empty_disks() -> None:
    subprocess.run(["sh", "-c", 'chmod -R u+rwX "$0" "$1"; rm -rf "$0"/* "$1"/*', SMALL, LARGE], check=True)


@contextlib.contextmanager
def nearly_full(resource: str, left: int) -> Iterator[None]:
    ballast = [SMALL / "ballast"]
    ballast[0].touch()
    # The supervisor may be taking some of it meanwhile.
    with contextlib.suppress(OSError):
        if resource == "inodes":
            for number in range(os.statvfs(SMALL).f_favail - left):
                os.link(ballast[0], SMALL / f"ballast.{number}")  # on tmpfs a link counts as an inode
                ballast.append(SMALL / f"ballast.{number}")
        else:
            with ballast[0].open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, (os.statvfs(SMALL).f_bavail - left) * BLOCK)
    try:
        yield
    finally:
        for path in ballast:
            path.unlink()


def run_trial(scenario: Scenario, fault: Fault, left: int) -> bool:
    """Whether there was enough room."""
    empty_disks()
    with instance_for(fault) as instance:
        scenario.prepare(instance)
        instance.connect().close()
        supervisor = instance.supervisor_pid()
        with nearly_full(fault.resource, left):
            acknowledged = attempt(scenario, instance, errno.ENOSPC)
            instance.sessions()
        expect(acknowledged or scenario.name not in WAYS_OUT, "there is no way out")
        expect(instance.supervisor_pid() == supervisor, "the supervisor died")
        if left % 3 == 2:
            instance.kill_supervisor()
        verify(scenario, instance, acknowledged)
        if left % 3 == 1:
            expect_memory_agrees_with_store(instance)
    return acknowledged


def try_one(scenario: Scenario, fault: Fault, left: int) -> bool:
    with tally.trial(str(fault), f"{scenario.name}, with {left}"):
        return run_trial(scenario, fault, left)
    return False


parser = starving_parser(__doc__)
parser.add_argument("--fault", type=int, action="append", choices=range(len(FAULTS)), help="this one of FAULTS alone")
parser.add_argument("--trials", type=int, default=SHORT_TRIALS, help="for the short form")
options = parser.parse_args()
if INSIDE not in os.environ:
    enter_namespace()
SMALL, LARGE = Path(os.environ[INSIDE], "small"), Path(os.environ[INSIDE], "large")
try:
    os.setxattr(SMALL, "user.x", b"")
except OSError:
    skip("before Linux 6.6, tmpfs cannot hold an overlay for a user")
tally = Tally()
all_faults = [FAULTS[index] for index in options.fault or range(len(FAULTS))]
if options.long:
    for each_fault, each in itertools.product(all_faults, chosen_scenarios(options)):
        with tally.trial("sweeps", f"{each.name}, {each_fault}"):
            expect(any(try_one(each, each_fault, left) for left in range(300)), "no amount of room is enough")
else:
    # Too few even for a new sandbox's records.
    try_one(BY_NAME["snapshot"], Fault("both", "inodes"), 0)
    chance = random.Random(options.seed)
    for _ in range(options.trials):
        try_one(chance.choice(chosen_scenarios(options)), chance.choice(all_faults), int(chance.expovariate(1 / 8)))
tally.finish()
