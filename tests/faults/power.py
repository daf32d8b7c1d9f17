"""Cuts the power of a QEMU guest while it publishes, applies, syncs, updates and squashes, and checks what is left.

Each boot checks the last cut, retries what was cut, and takes a few more steps. The last of those is cut at one of its
flushes of the disk, or just after it has been acknowledged.
"""

import collections
import itertools
import json
import os
import random
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterable, Iterator, Mapping, NamedTuple, Optional

import power_disk
from model import Broken, expect, kind_parser
from power_steps import State, Step, Tree, Workload, inside, rewrite_script

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import bare  # noqa: E402
import harness  # noqa: E402

CUTS_SHORT, CUTS_LONG = 3, 100
FLUSHES_GUESSED = 20
LIST_FILES = (r'find . -name .git -prune -o -type l -printf "%p l %l\n" -o -type f -printf "%p %m %s\n" '
              "-exec md5sum {} +")
# The kernel may write anything early. The worst is the records alone, or names without content.
EARLY_WRITES = [":", "sync ~/.local/state/ephrun/sandboxes/*/records.db-wal", "sync ~"]

Listing = dict[str, str]
Maker = Callable[[Workload, State], Step]

# The steps of one boot. All that precede the last give it something to do.
PUBLISHES_AND_APPLIES: list[list[Maker]] = [
    [Workload.keep],
    [Workload.publish, Workload.apply],
    [Workload.publish],
    [Workload.keep, Workload.sync, Workload.apply],
]
OTHERS: list[list[Maker]] = [
    [Workload.write],
    [Workload.snapshot],
    [Workload.snapshot, Workload.write],
    [Workload.keep, Workload.publish, Workload.update],
    [Workload.keep, Workload.sync],
    [Workload.publish, Workload.squash],
    [Workload.keep, Workload.checkpoint],
]


class Cut(NamedTuple):
    step: Step
    acknowledged: bool


def schedule(cuts: int, only: Optional[str]) -> Iterator[list[Maker]]:
    """That many cuts of publishes and applies, and for every four of them a cut of something else."""
    if only:
        chosen = [makers for makers in PUBLISHES_AND_APPLIES + OTHERS if makers[-1].__name__ == only]
        yield from itertools.islice(itertools.cycle(chosen), cuts)
        return
    for number in range(cuts):
        yield PUBLISHES_AND_APPLIES[number % len(PUBLISHES_AND_APPLIES)]
        if number % 4 == 2:
            yield OTHERS[number // 4 % len(OTHERS)]


def parse_listing(text: str) -> Listing:
    files: Listing = {}
    for line in sorted(text.splitlines(), key=lambda line: not line.startswith("./")):
        first, _, rest = line.partition(" ")
        if first.startswith("./"):
            files[first[2:]] = rest
        else:
            files[rest.strip()[2:]] += f" {first}"
    return files


def differences(place: str, wanted: Optional[Tree], got: Optional[Listing], loose: Optional[str] = None) -> list[str]:
    """The directory @loose may hold anything."""
    if wanted is None or got is None:
        return [] if wanted is None and got is None else [f"{place} is {'gone' if got is None else 'still open'}"]
    summaries = {path: file.summary() for path, file in wanted.items()}
    return [f"{place}: {path}: wanted {summaries.get(path)}, got {got.get(path)}" for path in sorted({*wanted, *got})
            if summaries.get(path) != got.get(path) and path.partition("/")[0] != loose]


class Seen(NamedTuple):
    head: Listing
    checkout: Listing
    sessions: Mapping[str, Listing]
    publishes: tuple[str, ...]

    def against(self, state: State, unflushed: Optional[str] = None) -> list[str]:
        found = differences("head", state.head, self.head) + differences("checkout", state.checkout, self.checkout)
        for name in sorted({*state.sessions, *self.sessions}):
            if name in self.sessions or name != unflushed:
                found += differences(f"session {name}", state.sessions.get(name), self.sessions.get(name),
                                     name if name == unflushed else None)
        if self.publishes != state.publishes:
            found.append(f"history: wanted {state.publishes}, got {self.publishes}")
        return found


class Boot:
    def __init__(self, shell: bare.Shell, disk: power_disk.Disk, flushes: dict[str, int]) -> None:
        self.shell = shell
        self.disk = disk
        self.flushes = flushes  # the most that each kind of step has taken

    def run(self, script: str) -> str:
        reply = self.shell.run(f"cd project\n{script}")
        expect(reply.status == 0, f"exit status {reply.status}: {script}\n{reply.text}")
        return reply.text

    def observe(self) -> Seen:
        head = parse_listing(self.run(f"ephrun run --rm -- {LIST_FILES} 2>/tmp/errors || ! cat /tmp/errors"))
        sessions = {each["name"]: parse_listing(self.run(inside(each["name"], LIST_FILES)))
                    for each in json.loads(self.run("ephrun ls --json"))["sessions"]}
        revisions = json.loads(self.run("ephrun history --json"))["revisions"]
        return Seen(head, parse_listing(self.run(LIST_FILES)), sessions,
                    tuple(each["message"] for each in reversed(revisions) if each["kind"] == "publish"))

    def expect_no_torn_file(self, step: Step) -> None:
        """Before ephrun has had a chance to mend anything."""
        for path, summary in parse_listing(self.run(LIST_FILES)).items():
            versions = [tree[path].summary() for tree in (step.before.checkout, step.after.checkout) if path in tree]
            expect(summary in versions or "/.ephrun-" in f"/{path}", f"the checkout has a torn file: {path} {summary}")

    def recover(self, cut: Cut) -> str:
        """Checks what the cut has left, finishes its step, and says what the outcome was."""
        step = cut.step
        self.expect_no_torn_file(step)
        seen = self.observe()
        if_whole, if_absent = seen.against(step.after), seen.against(step.before, step.unflushed)
        if cut.acknowledged:
            expect(not if_whole, "\n".join(["it was acknowledged, but:", *if_whole]))
        expect(not if_whole or not if_absent,
               "\n".join(["it is neither whole nor absent:", *min(if_whole, if_absent, key=len)]))
        self.run("ephrun doctor --store")
        if if_whole and step.unflushed:
            self.run(inside(step.unflushed, rewrite_script(step.before.sessions[step.unflushed], step.unflushed)))
        self.act(step)
        left = self.observe().against(step.after)
        expect(not left, "\n".join(["after a retry:", *left]))
        return "acknowledged" if cut.acknowledged else "absent" if if_whole else "whole"

    def act(self, step: Step) -> None:
        before = self.disk.flushes
        self.run(step.script)
        self.flushes[step.kind] = max(self.flushes.get(step.kind, 0), self.disk.flushes - before)

    def cut(self, step: Step, midway: bool, chance: random.Random) -> Cut:
        fatal = int(chance.random() * self.flushes.get(step.kind, FLUSHES_GUESSED))
        early_write = chance.choice(EARLY_WRITES)
        self.disk.guest_is_idle = self.shell.is_idle
        if midway:
            self.disk.fail_after(fatal, self.shell.process.kill)
        acknowledged = False
        try:
            self.act(step)
            acknowledged = True
            self.run(early_write)
        except bare.Stopped:
            if self.disk.flushes != self.disk.fatal_flush:
                raise
        return Cut(step, acknowledged)


def run(guest: bare.Guest, boots: Iterable[list[Maker]], seed: int, verbose: bool) -> None:
    chance = random.Random(seed)
    workload = Workload(chance)
    outcomes: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    flushes: dict[str, int] = {}
    last: Optional[Cut] = None
    no_steps: list[Maker] = []
    for number, makers in enumerate([*boots, no_steps]):
        with power_disk.powered(guest.home, random.Random(chance.random())) as disk, \
                guest.start(disk.blockdev(), [disk.far_end.fileno()]) as shell:
            boot = Boot(shell, disk, flushes)
            if last:
                try:
                    outcome = boot.recover(last)
                except Broken as broken:
                    sys.exit(f"seed {seed}, cut {number}, in {last.step.kind}: {broken}")
                outcomes[last.step.kind][outcome] += 1
                if verbose:
                    print(f"cut {number}, in {last.step.kind}: {outcome}", flush=True)
                state = last.step.after
            else:
                script, state = workload.project()
                shell.run("mkdir project")
                boot.run(script)
            for index, maker in enumerate(makers, 1):
                step = maker(workload, state)
                boot.run(step.setup)
                if index < len(makers):
                    boot.act(step)
                else:
                    last = boot.cut(step, number % 3 > 0, chance)
                state = step.after
    for kind, counts in outcomes.items():
        print(f"{kind}: {counts.total()} cuts; {', '.join(f'{n} {name}' for name, n in sorted(counts.items()))}")


def main() -> int:
    parser = kind_parser(__doc__)
    parser.add_argument("--cuts", type=int, help="of publishes and applies")
    parser.add_argument("--step", choices=sorted({makers[-1].__name__ for makers in PUBLISHES_AND_APPLIES + OTHERS}),
                        help="cut this alone")
    parser.add_argument("--verbose", action="store_true", help="print a line for each cut")
    options = parser.parse_args()
    fixtures = Path(os.environ.get("DEBIAN_FIXTURES", "build/debian"))
    if obstacle := bare.obstacle(fixtures):
        print(obstacle)
        return harness.EXIT_SKIPPED
    with tempfile.TemporaryDirectory(prefix="ephrun-power.") as scratch:
        run(bare.Guest(fixtures, options.program.resolve(), [], Path(scratch)),
            schedule(options.cuts or (CUTS_LONG if options.long else CUTS_SHORT), options.step), options.seed,
            options.verbose)
    return 0


if __name__ == "__main__":
    sys.exit(main())
