"""Fails one allocation in the supervisor from each place that allocates, in its own code and in its libraries.

A place is a call stack, cut as failing_allocations.c says. The supervisor may abort, which is how it meets a lack of
memory; it may not die in any other way, or give a wrong result. The short form takes a sample.
"""

import contextlib
import ctypes
import errno
import os
import random
import resource
import signal
import struct
import tempfile
from pathlib import Path

from failing import Tally, attempt, chosen_scenarios, compile_tool, is_sanitized, skip, starving_parser, verify
from model import Broken, Instance, Lost, expect, temporary_instance
from model_scenarios import Scenario

PR_SET_CHILD_SUBREAPER = 36
CONTROL_SIZE = 16 + 8 * 65536
SHORT_TRIALS = 25


def set_control(armed: bool, to_pass: int = 0) -> None:
    with CONTROL.open("r+b") as control:
        control.write(struct.pack("ii", armed, to_pass))


def forget_places() -> None:
    CONTROL.write_bytes(bytes(CONTROL_SIZE))


def count_places() -> int:
    with CONTROL.open("rb") as control:
        return int(struct.unpack("3i", control.read(12))[2])


def expect_no_crash(wait_flags: int = os.WNOHANG) -> None:
    """Of the daemons that have ended, all of which are our children by now."""
    crashes = []
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, wait_flags))[0]:
            if os.WIFSIGNALED(ended[1]) and os.WTERMSIG(ended[1]) not in (signal.SIGABRT, signal.SIGKILL):
                crashes.append(signal.Signals(os.WTERMSIG(ended[1])).name)
    expect(not crashes, f"a daemon died of {crashes}")


def attempt_to_the_end(scenario: Scenario, instance: Instance) -> bool:
    try:
        return attempt(scenario, instance, errno.ENOMEM)
    except Lost:
        return False
    except Broken as failure:
        # pthread_create() reports a lack of memory as EAGAIN.
        if os.strerror(errno.EAGAIN) not in str(failure):
            raise
        return False


def run_trial(scenario: Scenario, to_pass: int, notes: list[str]) -> None:
    with temporary_instance(options.program, Path(tempfile.mkdtemp())) as instance:
        instance.variables = {"LD_PRELOAD": str(SHIM), "FAILING_ALLOCATIONS": str(CONTROL)}
        scenario.prepare(instance)
        instance.connect().close()
        set_control(True, to_pass)
        try:
            acknowledged = attempt_to_the_end(scenario, instance)
        finally:
            set_control(False)
            notes.append(f"place {count_places()}")
        # It may be just about to abort.
        instance.kill_supervisor()
        expect_no_crash()
        verify(scenario, instance, acknowledged)


def try_every_place(scenario: Scenario) -> None:
    while True:
        before = count_places()
        with tally.trial(scenario.name, "a new place") as notes:
            run_trial(scenario, 0, notes)
        if count_places() == before:
            return


parser = starving_parser(__doc__)
parser.add_argument("--trials", type=int, default=SHORT_TRIALS, help="for the short form")
options = parser.parse_args()
if is_sanitized(options.program):
    skip("the sanitizer has its own allocator")
SHIM = compile_tool("failing_allocations", "-shared", "-fPIC")
CONTROL = SHIM.with_name("control")
# The test harness would take each abort for a crash.
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
tally = Tally()
forget_places()
if options.long:
    for each in chosen_scenarios(options):
        try_every_place(each)
else:
    chance = random.Random(options.seed)
    for _ in range(options.trials):
        each, place = chance.choice(chosen_scenarios(options)), chance.randrange(200)
        forget_places()
        with tally.trial("places", each.name) as trial_notes:
            run_trial(each, place, trial_notes)
# One that has aborted may still be on its way out, and would fall to the harness.
expect_no_crash(wait_flags=0)
tally.finish()
