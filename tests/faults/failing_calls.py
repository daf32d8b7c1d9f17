"""Fails each write of each scenario in turn, and calls that take a descriptor or start a thread or process.

The calls are those of the supervisor, of the inits and of the client, with all their libraries. A call fails once, or
from then on. The long form fails each write in one of four ways, which the seed shifts, and samples the other calls;
with --fault it tries every call in that way. The short form takes a sample.
"""

import contextlib
import errno
import platform
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from failing import (Tally, attempt, chosen_scenarios, compile_tool, expect_clear, expect_memory_agrees_with_store,
                     is_sanitized, skip, starving_parser, verify)
from model import Instance, expect, temporary_instance
from model_scenarios import ALONE, BY_NAME, WORK, Scenario, write

FOREVER = 2**31
SHORT_TRIALS = 30
LONG_SAMPLE = 200
SYNCS = ("fsync", "fdatasync", "syncfs")
# The real client, which has to start a supervisor, which has to start the session.
COLD_START = Scenario("cold-start", [write("s", WORK), Instance.stop], "run", {"session": "s", "argv": ["true"]},
                      ALONE, ALONE)
# The supervisor that it starts has to take over a running command instead.
TAKEOVER = COLD_START._replace(name="takeover", steps=[write("s", WORK)], running="s")
COLD = [COLD_START, TAKEOVER]


class Fault(NamedTuple):
    calls: str
    errnum: int
    lasts: bool

    def __str__(self) -> str:
        return f"{self.calls} fail with {errno.errorcode[self.errnum]} {'from then on' if self.lasts else 'once'}"


FAULTS = [Fault("writes", errno.EIO, False), Fault("writes", errno.ENOSPC, True), Fault("writes", errno.ENOSPC, False),
          Fault("writes", errno.EIO, True), Fault("descriptors", errno.EMFILE, False),
          Fault("descriptors", errno.EMFILE, True), Fault("processes", errno.EAGAIN, False),
          Fault("processes", errno.EAGAIN, True)]
# What the short form always tries: a part of the calls whose name and path begin so.
WEAK_SPOTS = [(TAKEOVER, Fault("descriptors", errno.EMFILE, False), "pidfd_open", slice(None)),
              (COLD_START, Fault("descriptors", errno.EMFILE, True), "openat /dev/null", slice(None)),
              (COLD_START, Fault("descriptors", errno.EMFILE, False), "openat /proc/self/gid_map", slice(None)),
              (BY_NAME["discard"], Fault("writes", errno.ENOSPC, False), "pwrite", slice(1)),
              (BY_NAME["rename"], Fault("writes", errno.EIO, True), "rename", slice(2, 6)),
              (BY_NAME["one-off"], Fault("writes", errno.EIO, True), "pwrite", slice(-30, None, 7)),
              (BY_NAME["publish-check"], Fault("processes", errno.EAGAIN, False), "clone", slice(-5, None))]


class Call(NamedTuple):
    failed: bool
    name: str
    path: str


def read_calls(log: Path) -> list[Call]:
    lines = (line.split(" ", 2) for line in log.read_text(errors="replace").splitlines())
    return [Call(outcome == "failed", name, path) for outcome, name, path in lines]


def family(supervisor: int) -> list[str]:
    found = [str(supervisor)]
    for children in Path(f"/proc/{supervisor}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += children.read_text().split()
    return found


@contextlib.contextmanager
def traced(instance: Instance, fault: Fault, nth: int, targets: Sequence[str]) -> Iterator["subprocess.Popen[str]"]:
    last = FOREVER if fault.lasts else nth
    with (instance.directory / "client").open("w") as output, subprocess.Popen(
            [str(TRACER), fault.calls, str(fault.errnum), str(nth), str(last), str(instance.directory / "calls"),
             *targets], cwd=instance.checkout, env=instance.environment, stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=output, text=True) as tracer:
        try:
            if not tracer.stdout or tracer.stdout.readline() != "ready\n":
                instance.stop()
                skip("ptrace is not allowed here")
            yield tracer
        finally:
            tracer.terminate()


def attempt_cold(instance: Instance, fault: Fault, nth: int) -> bool:
    instance.kill_supervisor()
    with traced(instance, fault, nth, ["--", str(instance.program), "run", "-s", "s", "--", "true"]) as tracer:
        ending = tracer.stdout.readline() if tracer.stdout else ""
    output = (instance.directory / "client").read_text()
    # The dynamic loader's complaint, which goes nowhere, is all that there is to a program that cannot be loaded.
    if ending != "exit 0\n" and "status 127" not in output and ending != "exit 127\n":
        expect_clear(output, fault.errnum)
    return ending == "exit 0\n"


def attempt_warm(scenario: Scenario, instance: Instance, fault: Fault, nth: int) -> bool:
    instance.connect().close()
    supervisor = instance.supervisor_pid()
    with traced(instance, fault, nth, family(supervisor or 0)):
        acknowledged = attempt(scenario, instance, fault.errnum)
    expect(instance.supervisor_pid() == supervisor, "the supervisor died")
    return acknowledged


def expect_nothing_rests_on_a_failed_sync(calls: list[Call], is_durable: bool) -> None:
    """For an acknowledged operation. A later sync proves nothing: the kernel has marked the pages as clean."""
    for index, call in enumerate(calls):
        if not call.failed or call.name not in SYNCS:
            continue
        if call.path.endswith("-wal"):
            later = [each.name for each in calls[index:] if each.path == call.path and not each.failed]
            unmended = later[:later.index("ftruncate")] if "ftruncate" in later else later
            # The checkpoint that mends it has one sync of its own.
            expect(sum(name in SYNCS for name in unmended) <= ("ftruncate" in later),
                   f"{call.path} is trusted after its sync failed; then came {' '.join(unmended[:40])}")
        elif any(Path(call.path).glob("*.db")):
            # SQLite's own sync of the directory is a second one.
            expect(not is_durable or any(Call(False, name, call.path) in calls for name in SYNCS),
                   f"the name of the log in {call.path} may not be on the disk")
        elif not Path(call.path, "owner").is_symlink():  # nobody waits for a sealed layer
            # The log has all that is missing from the database.
            expect(call.path.endswith(".db") or not Path(call.path).exists() or Path(call.path).is_dir() and
                   Call(False, call.name, call.path) in calls[index:], f"{call.path} is kept after its sync failed")


def expect_no_split_in_changes(instance: Instance) -> None:
    changes = instance.call("status", session="s")["changes"]
    expect(".ephrun-" not in str(changes), f"half of a rename passes for the session's work: {changes}")


def run_trial(scenario: Scenario, fault: Fault, nth: int, notes: list[str]) -> list[Call]:
    with temporary_instance(options.program, Path(tempfile.mkdtemp())) as instance:
        scenario.prepare(instance)
        try:
            acknowledged = (attempt_cold(instance, fault, nth) if scenario in COLD
                            else attempt_warm(scenario, instance, fault, nth))
        finally:
            calls = read_calls(instance.directory / "calls")
            notes += [f"{call.name} {call.path}" for call in calls if call.failed][:1]
        if acknowledged:
            expect_nothing_rests_on_a_failed_sync(calls, is_durable=scenario not in COLD)
        # What failed may still be in the log, for the next supervisor to find.
        if nth % 3 == 0:
            instance.kill_supervisor()
        if scenario.name == "rename" and nth % 2 == 0:
            expect_no_split_in_changes(instance)
        verify(scenario, instance, acknowledged)
        if nth % 3 == 1:
            expect_memory_agrees_with_store(instance)
        return calls


def list_calls(scenario: Scenario, fault: Fault) -> list[Call]:
    if (scenario.name, fault.calls) not in listed:
        listed[scenario.name, fault.calls] = run_trial(scenario, fault, FOREVER, [])
    return listed[scenario.name, fault.calls]


def try_one(scenario: Scenario, fault: Fault, nth: int) -> None:
    with tally.trial(str(fault), f"{scenario.name}, call {nth}") as notes:
        run_trial(scenario, fault, nth, notes)


def sample(trials: int, scenarios: list[Scenario], faults: list[Fault]) -> None:
    chance = random.Random(options.seed)
    for _ in range(trials):
        scenario, fault = chance.choice(scenarios), chance.choice(faults)
        try_one(scenario, fault, chance.randint(1, max(len(list_calls(scenario, fault)), 1)))


def try_each_write(scenario: Scenario) -> None:
    ways = [fault for fault in FAULTS if fault.calls == "writes"]
    for nth in range(1, len(list_calls(scenario, ways[0])) + 1):
        try_one(scenario, ways[(nth + options.seed) % len(ways)], nth)
    print(f"{scenario.name}: {len(list_calls(scenario, ways[0]))} writes", flush=True)


def try_weak_spots() -> None:
    for scenario, fault, prefix, part in WEAK_SPOTS:
        numbers = [nth for nth, call in enumerate(list_calls(scenario, fault), 1)
                   if f"{call.name} {call.path}".startswith(prefix)]
        expect(numbers, f"{scenario.name} no longer calls {prefix}")
        for nth in numbers[part]:
            try_one(scenario, fault, nth)


parser = starving_parser(__doc__)
parser.add_argument("--cold", action="store_true", help="only those that start a supervisor")
parser.add_argument("--fault", type=int, action="append", choices=range(len(FAULTS)), help="this one of FAULTS alone")
parser.add_argument("--trials", type=int, default=SHORT_TRIALS, help="for the short form")
parser.add_argument("--call", type=int, action="append", help="this call alone")
options = parser.parse_args()
if platform.machine() != "x86_64":
    skip("the tracer knows only the registers of x86-64")
if is_sanitized(options.program):
    skip("the sanitizer cannot look for leaks under a tracer")
TRACER = compile_tool("failing_calls")
tally = Tally()
listed: dict[tuple[str, str], list[Call]] = {}
all_scenarios = ([] if options.cold else chosen_scenarios(options)) + ([] if options.scenario else COLD)
all_faults = [FAULTS[index] for index in options.fault or range(len(FAULTS))]
if options.long and not options.fault and not options.call:
    for each_scenario in all_scenarios:
        try_each_write(each_scenario)
    sample(LONG_SAMPLE, all_scenarios, [fault for fault in FAULTS if fault.calls != "writes"])
elif options.long or options.call:
    for each_fault in all_faults:
        for each_scenario in all_scenarios:
            for number in options.call or range(1, len(list_calls(each_scenario, each_fault)) + 1):
                try_one(each_scenario, each_fault, number)
else:
    try_weak_spots()
    sample(options.trials, all_scenarios, all_faults)
tally.finish()
