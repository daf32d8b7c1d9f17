"""What the kinds that starve ephrun share: how an operation's outcome is judged, and how trials are tallied."""

import argparse
import collections
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator, NoReturn, Optional

from model import Broken, Instance, Lost, Refused, expect, kind_parser
from model_scenarios import BY_NAME, SCENARIOS, Scenario

EXIT_SKIPPED = 77


def skip(reason: str) -> NoReturn:
    print(reason)
    sys.exit(EXIT_SKIPPED)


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


def attempt(scenario: Scenario, instance: Instance, errnum: int) -> bool:
    """Whether the operation was acknowledged. A refusal must name @errnum and a cure."""
    try:
        scenario.act(instance)
    except Refused as refusal:
        # A program in a session gets the failure of its own system call, and words it as it likes.
        if refusal.code != "command_failed":
            expect_clear(f"{refusal.failure}{'; hint: ' if refusal.failure.get('hint') else ''}", errnum)
        return False
    return True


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
        """What is appended to the list is shown with a failure."""
        notes: list[str] = []
        self.counts[group] += 1
        try:
            yield notes
        except (Broken, Lost, Refused) as failure:
            self.broken += 1
            print(f"BROKEN: {group}, {name} ({'; '.join(notes)}): {failure}", flush=True)

    def finish(self) -> NoReturn:
        for group, count in self.counts.items():
            print(f"{count:6} {group}")
        print(f"{sum(self.counts.values()):6} trials, {self.broken} broken")
        sys.exit(self.broken > 0)
