"""One scenario for each operation that changes the store, and the oracle that judges it after a fault.

    scenario.prepare(instance)
    try: scenario.act(instance), with the fault; it was acknowledged unless it raises Lost or Refused
    scenario.verify(instance, acknowledged), with the fault gone
"""

import contextlib
import shlex
import subprocess
from typing import Any, Callable, Mapping, NamedTuple, Optional

from model import Answer, Files, Instance, eventually, expect

KEY = "the-key"
Edits = Mapping[str, Optional[str]]

START: Files = {".gitignore": "build/", "lines": "1\n2\n3\n4\n5", "gone": "gone", "turns": "file", "dir/a": "a",
                "dir/b": "b", "dir/sub/c": "c", "build/out": "out"}
WORK: Edits = {"lines": "one\n2\n3\n4\n5", "gone": None, "turns": None, "turns/inner": "inner", "new/deep/file": "new",
               "dir/a": "a2"}
# It merges with WORK.
OTHER: Edits = {"lines": "1\n2\n3\n4\nfive", "other": "other"}
MERGED: Edits = {**WORK, **OTHER, "lines": "one\n2\n3\n4\nfive"}
LATER: Edits = {"later": "later", "dir/b": None}


def edited(*edits: Edits) -> Files:
    files: dict[str, Optional[str]] = dict(START)
    for each in edits:
        files.update(each)
    return {path: text for path, text in files.items() if text is not None}


def script(edits: Edits) -> str:
    return "; ".join(f"rm {path}" if text is None else
                     (f"mkdir -p {path.rpartition('/')[0]}; " if "/" in path else "")
                     + f"echo {shlex.quote(text)} >{path}" for path, text in edits.items())


class State(NamedTuple):
    """All that a user can see."""
    head: Files = START
    checkout: Files = START
    sessions: Mapping[str, Files] = {}
    closed: tuple[str, ...] = ()
    publishes: int = 0
    checkpoints: int = 0  # of the session "s"


def observe(instance: Instance) -> State:
    head = instance.view(None)
    names = instance.sessions()
    revisions = instance.call("history")["revisions"]
    checkpoints = instance.call("checkpoint", session="s", list=True)["checkpoints"] if "s" in names else []
    return State(head, instance.checkout_files(), {name: instance.view(name) for name in names},
                 tuple(name for name in instance.sessions(closed=True) if not name.startswith("run-")),
                 sum(each["kind"] == "publish" for each in revisions), len(checkpoints))


def difference(wanted: Any, got: Any, path: str = "") -> list[str]:
    if isinstance(wanted, State):
        return difference(wanted._asdict(), got._asdict())
    if isinstance(wanted, dict) and isinstance(got, dict):
        return [line for key in sorted({*wanted, *got})
                for line in difference(wanted.get(key), got.get(key), f"{path} {key}")]
    return [] if wanted == got else [f"{path}: wanted {wanted!r}, got {got!r}"]


def start_command(instance: Instance, session: str) -> None:
    instance.inside(session, "mkfifo /tmp/bell")
    answer = instance.call("run", session=session, argv=["cat", "/tmp/bell"], detach=True)
    (instance.directory / "command").write_text(answer["id"])


def finish_command(instance: Instance, session: str) -> None:
    instance.inside(session, "test -p /tmp/bell; echo rung | timeout 60 tee /tmp/bell")
    answer = instance.call("wait", command=(instance.directory / "command").read_text(), capture=True)
    expect((answer.get("exit_code"), answer.get("stdout")) == (0, "rung\n"), f"a command did not go on: {answer}")


class Scenario(NamedTuple):
    name: str
    steps: list[Callable[[Instance], object]]
    method: str
    params: Answer
    before: State
    after: State
    running: Optional[str] = None  # the session in which a command runs throughout
    between: tuple[State, ...] = ()  # what else a fault may leave, until the retry

    @property
    def own_command(self) -> bool:
        """The key stands for a command, so whatever ends that command settles the outcome for good."""
        return self.method == "run" and "session" not in self.params

    @property
    def resent(self) -> bool:
        """The command line repeats the call by itself if the supervisor dies."""
        return self.method != "run"

    def command_line(self, key: Optional[str]) -> list[str]:
        if self.method == "run" and not self.own_command:
            return ["run", "-s", self.params["session"], "--", *self.params["argv"]]
        words = [self.method, *(["--idempotency-key", key] if key else [])]
        for name, value in self.params.items():
            if name in ("session", "revision"):
                words.append(str(value))
            elif isinstance(value, list):
                words += ["--"] * (name == "argv") + value
            else:
                words += [f"--{name}"] + [value] * isinstance(value, str)
        return words

    def prepare(self, instance: Instance) -> None:
        instance.create_project(START)
        for step in self.steps:
            step(instance)
        if self.running:
            start_command(instance, self.running)

    def act(self, instance: Instance) -> Answer:
        if self.method == "run" and not self.own_command:
            return {"stdout": instance.run(**self.params)}
        return instance.call(self.method, idempotency_key=KEY, **self.params)

    def expect_mended(self, instance: Instance) -> None:
        """The next supervisor makes the checkout whole, though nobody asks it about this project."""
        def is_whole() -> bool:
            # A file can go while it is being listed.
            with contextlib.suppress(subprocess.CalledProcessError):
                return instance.checkout_files() in (self.before.checkout, self.after.checkout)
            return False

        instance.connect().close()
        eventually(is_whole, f"{self.name}: the checkout stays torn")

    def expect_state(self, instance: Instance, when: str, *allowed: State) -> None:
        state = observe(instance)
        nearest = min((difference(each, state) for each in allowed), key=len)
        expect(not nearest, "\n".join([f"{self.name}, {when}:", *nearest]))

    def verify(self, instance: Instance, acknowledged: bool, commands_live: bool = True, look: bool = True) -> None:
        """Without @look the retry is the first call after the fault. Commands die with their init, or the power."""
        if acknowledged:
            self.expect_state(instance, "though acknowledged", self.after)
        elif look and not self.own_command:
            self.expect_state(instance, "neither whole nor absent", self.before, self.after, *self.between)
        first, second = self.act(instance), self.act(instance)
        expect(first == second, f"{self.name}: one key has two answers: {first} and {second}")
        self.expect_state(instance, "after a retry", self.after)
        if self.running and commands_live:
            finish_command(instance, self.running)
        instance.check_store()


def call(method: str, **params: Any) -> Callable[[Instance], object]:
    return lambda instance: instance.call(method, **params)


def write(session: str, edits: Edits) -> Callable[[Instance], object]:
    return lambda instance: instance.inside(session, script(edits))


def edit(edits: Edits) -> Callable[[Instance], object]:
    return lambda instance: instance.edit(edits)


def commit(instance: Instance) -> None:
    instance.shell("git add -A; git commit -qm more")


def add_branch(instance: Instance) -> None:
    instance.shell("git branch side")


def published(session: str, edits: Edits) -> list[Callable[[Instance], object]]:
    return [write(session, edits), call("publish", session=session)]


# mv would copy where rename(2) fails.
RENAME = ["perl", "-e", "-d 'moved' or rename 'dir', 'moved' or die $!"]
RENAMED = {path.replace("dir/", "moved/"): text for path, text in edited(WORK).items()}
WORKED, BOTH = edited(WORK), edited(MERGED)
# The session "s" holds WORK, and head has gone on to OTHER.
DIVERGE = [write("s", WORK), *published("p", OTHER)]
DIVERGED = State(edited(OTHER), sessions={"s": WORKED}, closed=("p",), publishes=1)
CLOSED = State(BOTH, closed=("p", "s"), publishes=2)
KEPT = State(BOTH, sessions={"s": WORKED}, closed=("p",), publishes=2)
ALONE = State(sessions={"s": WORKED})
FORKED = State(sessions={"s": WORKED, "f": WORKED, "g": WORKED})
SYNCED = State(BOTH, edited(OTHER), closed=("p",), publishes=1)
FALL_BEHIND = [write("s", OTHER), *published("p", WORK)]
BEHIND = State(WORKED, sessions={"s": edited(OTHER)}, closed=("p",), publishes=1)
UPDATED = BEHIND._replace(sessions={"s": BOTH})
AHEAD = DIVERGED._replace(sessions={"s": edited(OTHER, WORK)})
LAYERED = State(edited(OTHER, LATER), sessions={"s": WORKED}, closed=("p", "q"), publishes=2)

SCENARIOS = [
    Scenario("snapshot", [], "sync", {}, State(), State()),
    Scenario("sync", [*published("p", WORK), edit(OTHER), commit], "sync", {}, SYNCED, SYNCED),
    Scenario("publish", DIVERGE, "publish", {"session": "s"}, DIVERGED, CLOSED),
    Scenario("publish-keep", DIVERGE, "publish", {"session": "s", "keep": True}, DIVERGED, KEPT, "s"),
    Scenario("publish-check", DIVERGE, "publish", {"session": "s", "check": "test -e other"}, DIVERGED, CLOSED,
             between=(KEPT,)),
    Scenario("publish-nothing", [write("s", {})], "publish", {"session": "s"}, State(sessions={"s": START}),
             State(closed=("s",))),
    Scenario("update", FALL_BEHIND, "update", {"session": "s"}, BEHIND, UPDATED, "s"),
    Scenario("update-abort", [*FALL_BEHIND, call("update", session="s")], "update", {"session": "s", "abort": True},
             UPDATED, BEHIND),
    Scenario("apply", [*published("p", WORK), edit(OTHER)], "apply", {}, SYNCED, SYNCED._replace(checkout=BOTH)),
    Scenario("squash", [*DIVERGE, *published("q", LATER)], "squash", {}, LAYERED, LAYERED, "s"),
    # The closed session alone holds the git layer from before the branch.
    Scenario("gc", [*published("p", OTHER), add_branch, write("s", WORK)], "gc", {}, AHEAD, AHEAD._replace(closed=()),
             "s"),
    Scenario("rename", [write("s", WORK)], "run", {"session": "s", "argv": RENAME}, ALONE,
             State(sessions={"s": RENAMED}), "s"),
    Scenario("fork", [write("s", WORK)], "fork", {"session": "s", "forks": ["f", "g"]}, ALONE, FORKED),
    Scenario("fork-running", [write("s", WORK)], "fork", {"session": "s", "forks": ["f", "g"]}, ALONE, FORKED, "s"),
    Scenario("checkpoint", [write("s", WORK)], "checkpoint", {"session": "s"}, ALONE, ALONE._replace(checkpoints=1)),
    Scenario("rollback", [write("s", WORK), call("checkpoint", session="s"), write("s", LATER)], "rollback",
             {"session": "s"}, State(sessions={"s": edited(WORK, LATER)}, checkpoints=1),
             ALONE._replace(checkpoints=2)),
    Scenario("undo", [*published("p", WORK), *published("q", LATER)], "undo", {"revision": 2},
             State(edited(WORK, LATER), closed=("p", "q"), publishes=2),
             State(edited(LATER), closed=("p", "q"), publishes=3)),
    Scenario("discard", [write("s", WORK)], "discard", {"sessions": ["s"]}, ALONE, State(closed=("s",))),
    Scenario("restore", [write("s", WORK), call("discard", sessions=["s"])], "restore", {"session": "s"},
             State(closed=("s",)), ALONE),
    Scenario("one-off", [call("sync")], "run", {"publish": True, "argv": ["sh", "-c", "echo once >>count"]}, State(),
             State(edited({"count": "once"}), publishes=1)),
]
BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}
