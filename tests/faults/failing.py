"""What the kinds that starve ephrun share: how an operation's outcome is judged, and how trials are tallied."""

import argparse
import collections
import contextlib
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Iterator, NoReturn, Optional

from model import Answer, Broken, Instance, Lost, Refused, expect, kind_parser
from model_scenarios import BY_NAME, SCENARIOS, Scenario

EXIT_SKIPPED = 77
EXIT_EPHRUN_FAILED = 125


def skip(reason: str) -> NoReturn:
    print(reason)
    sys.exit(EXIT_SKIPPED)


def is_sanitized(program: Path) -> bool:
    return b"__asan_init" in program.with_name("ephrund").read_bytes()


def starving_parser(description: Optional[str]) -> argparse.ArgumentParser:
    parser = kind_parser(description)
    parser.add_argument("--scenario", action="append", choices=BY_NAME, help="this one alone")
    return parser


def chosen_scenarios(options: argparse.Namespace) -> list[Scenario]:
    return [BY_NAME[name] for name in options.scenario] if options.scenario else SCENARIOS


def compile_tool(name: str, *flags: str) -> Path:
    tool = Path(tempfile.mkdtemp()) / name
    subprocess.run(["cc", "-O1", *flags, "-o", tool, Path(__file__).with_name(f"{name}.c")], check=True)
    return tool


def expect_clear(text: str, errnum: int) -> None:
    expect(os.strerror(errnum) in text and "hint: " in text, f"an error lacks its cause or its cure: {text}")


def expect_clear_failure(failure: Answer, errnum: int) -> None:
    expect_clear(f"{failure}{'; hint: ' if failure.get('hint') else ''}", errnum)


def expect_clear_ending(answer: Answer, errnum: int) -> None:
    """A program in a session gets the failure of its own system call, and words it as it likes."""
    if answer.get("exit_code") == EXIT_EPHRUN_FAILED and "stderr" in answer:
        expect_clear(answer["stderr"], errnum)
    if "publish_error" in answer:
        expect_clear_failure(answer["publish_error"], errnum)


def attempt(scenario: Scenario, instance: Instance, errnum: int) -> bool:
    """Whether the operation was acknowledged. A refusal must name @errnum and a cure."""
    try:
        answer = scenario.act(instance)
    except Refused as refusal:
        if refusal.code == "command_failed":
            expect_clear_ending(refusal.failure["answer"], errnum)
        else:
            expect_clear_failure(refusal.failure, errnum)
        return False
    expect_clear_ending(answer, errnum)
    return not scenario.own_command or "published" in answer


def verify(scenario: Scenario, instance: Instance, acknowledged: bool) -> None:
    """A key that stands for a command keeps a failure too. The user then goes on by hand, with the kept session."""
    if acknowledged and scenario.between and not scenario.act(instance)["closed"]:
        # After a check, closing is a step of its own, and the answer has said that it failed.
        scenario.expect_state(instance, "though it stays open", *scenario.between)
        instance.call("publish", session="s")
        scenario.expect_state(instance, "after a second publish", scenario.after)
        instance.check_store()
        return
    answer = scenario.act(instance) if scenario.own_command and not acknowledged else None
    if answer is None or answer.get("outcome") == "published":
        scenario.verify(instance, acknowledged)
        return
    expect(answer == scenario.act(instance), f"one key has two answers, the first being {answer}")
    expect("exit_code" in answer, f"it has no exit code: {answer}")
    if answer["exit_code"] == 0:
        expect("publish_error" in answer, f"it does not say that nothing was published: {answer}")
        instance.call("publish", session=answer["session"])
    elif instance.sessions():
        instance.call("discard", sessions=[answer["session"]])
    scenario.expect_state(instance, f"after {answer}", scenario.before if answer["exit_code"] else scenario.after)
    instance.check_store()


def expect_memory_agrees_with_store(instance: Instance) -> None:
    def records() -> object:
        revisions = instance.call("history")["revisions"]
        return instance.sessions(), instance.sessions(closed=True), revisions, instance.call("status")["changes"]

    remembered = records()
    instance.kill_supervisor()
    stored = records()
    expect(remembered == stored, f"the supervisor had {remembered}, and the store has {stored}")


class Tally:
    """A broken trial does not end the run, since one fault of the product often hides the next."""

    def __init__(self) -> None:
        self.counts: collections.Counter[str] = collections.Counter()
        self.broken = 0

    @contextlib.contextmanager
    def trial(self, group: str, name: str) -> Iterator[list[str]]:
        """What is appended to the list is shown with a failure, and so is where that came from."""
        notes: list[str] = []
        self.counts[group] += 1
        try:
            yield notes
        except (Broken, Lost, Refused) as failure:
            self.broken += 1
            notes += [frame.name for frame in traceback.extract_tb(failure.__traceback__)[2:-2]]
            print(f"BROKEN: {group}, {name} ({'; '.join(notes)}): {failure}", flush=True)

    def finish(self) -> NoReturn:
        for group, count in self.counts.items():
            print(f"{count:6} {group}")
        print(f"{sum(self.counts.values()):6} trials, {self.broken} broken")
        sys.exit(self.broken > 0)
