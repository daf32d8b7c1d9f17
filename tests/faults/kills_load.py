"""The load under which kills.py kills: workers that each know what they were promised, and check it as they go.

Each worker has a directory of its own in the project, so merges are clean and its files have one right content.
"""

import collections
import contextlib
import itertools
import random
import threading
import time
from typing import Any, Callable, Iterator, Optional, TypeVar

from model import LIST_FILES, PATIENCE_SECONDS, Answer, Broken, Files, Instance, Lost, Refused, expect, parse_files
from model_scenarios import difference

WRITERS = 3
FILES_AT_ONCE = 3
# What a kill may make a call say. Any other refusal is a broken promise.
PASSING_CODES = {"unavailable", "failed", "busy", "command_failed", "check_failed"}

T = TypeVar("T")


def directory_files(owner: str, count: int, name: str) -> Files:
    """All that a writer has at one step of its count. They change together, and one of them changes its name."""
    files = {f"{owner}/{name}/{index}": str(count) for index in range(FILES_AT_ONCE)}
    return {**files, f"{owner}/at-{count}": "here", f"{owner}/{name}/deep/still": "still"}


def files_of(owner: str, files: Files) -> Files:
    return {path: text for path, text in files.items() if path.startswith(f"{owner}/")}


def writer_names() -> list[str]:
    return [f"w{index}" for index in range(WRITERS)]


def first_files() -> Files:
    files = {"user/note": "0"}
    for name in writer_names():
        files.update(directory_files(name, 0, "left"))
    return files


class Load:
    """What the workers share."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.stopping = False
        self.progress = threading.Condition()
        self.done: collections.Counter[str] = collections.Counter()
        self.in_flight = 0
        self.cut_short = 0
        self.published = dict.fromkeys(writer_names(), 0)  # the count that each was last told is in head
        self.messages: list[str] = []  # of the acknowledged publishes
        self.keys = itertools.count()
        self.init_kills = 0  # rises before and after each

    @contextlib.contextmanager
    def operation(self) -> Iterator[None]:
        with self.progress:
            self.in_flight += 1
        try:
            yield
        finally:
            with self.progress:
                self.in_flight -= 1

    def insist(self, name: str, attempt: Callable[[], T]) -> T:
        deadline = time.monotonic() + 5 * PATIENCE_SECONDS
        refusals = 0
        while True:
            try:
                with self.operation():
                    result = attempt()
                break
            except Refused as refusal:
                refusals += 1
                if refusal.code not in PASSING_CODES or refusals > 30:
                    raise
                time.sleep(0.002 * refusals**2)
            except Lost as loss:
                expect(time.monotonic() < deadline, f"{name} never gets through: {loss}")
            with self.progress:
                self.cut_short += 1
        with self.progress:
            self.done[name] += 1
            self.progress.notify_all()
        return result

    def change(self, method: str, **params: Any) -> Answer:
        key = f"key-{next(self.keys)}"
        return self.insist(method, lambda: self.instance.call(method, idempotency_key=key, **params))

    def change_by_client(self, *words: str) -> None:
        key = f"key-{next(self.keys)}"

        def attempt() -> None:
            status, output = self.instance.cli(*words, "--idempotency-key", key)
            if status != 0:
                raise Lost(output) if status < 0 else Refused(words[0], {"code": "failed", "message": output})

        self.insist(words[0], attempt)

    def view(self, session: Optional[str]) -> Files:
        return self.insist("view", lambda: self.instance.view(session))

    def expect_whole(self, place: str, files: Files, least: dict[str, int]) -> None:
        """Each writer's files are those of one publish, and of none before that of @least."""
        for name in least:
            own = files_of(name, files)
            count = max((int(path.rpartition("-")[2]) for path in own if "/at-" in path), default=-1)
            wanted = directory_files(name, count, "left" if f"{name}/left/0" in own else "right")
            expect(own == wanted, "\n".join([f"{place} has part of a publish:", *difference(wanted, own)]))
            expect(count >= least[name], f"{place} has {name} at {count}, though {least[name]} was acknowledged")
        strays = [path for path in files if path.partition("/")[0] not in ["user", *writer_names()]]
        expect(not strays, f"{place} has debris: {strays}")


class Worker:
    def __init__(self, load: Load, name: str, seed: int) -> None:
        self.load = load
        self.instance = load.instance
        self.name = name
        self.chance = random.Random(f"{seed} {name}")
        self.failure: Optional[BaseException] = None
        self.thread = threading.Thread(target=self.work, daemon=True)

    def step(self) -> None:
        raise NotImplementedError

    def work(self) -> None:
        try:
            while not self.load.stopping:
                self.step()
        except Exception as failure:
            self.failure = failure
        finally:
            with self.load.progress:
                self.load.stopping = True
                self.load.progress.notify_all()

    def rest(self, calls: int) -> None:
        """Until the others have made that many."""
        with self.load.progress:
            until = self.load.done.total() + calls
            self.load.progress.wait_for(lambda: self.load.stopping or self.load.done.total() >= until)


class Writer(Worker):
    def __init__(self, load: Load, name: str, seed: int) -> None:
        super().__init__(load, name, seed)
        self.count = 0
        self.directory = "left"
        self.session = name

    def inside(self, name: str, script: str) -> None:
        """An attempt that has lost its supervisor goes on, so attempts take turns, and none follows a whole one."""
        done = f"/tmp/done-{next(self.load.keys)}"
        command = ["flock", "/tmp/turn", "sh", "-ec", f"test ! -e {done} || exit 0; cd {self.name}; {script}; :>{done}"]
        self.load.insist(name, lambda: self.instance.run(self.session, command))

    def write(self) -> None:
        self.count += 1
        self.inside("write", "".join(f"echo {self.count} >{self.directory}/{index}; " for index in range(FILES_AT_ONCE))
                    + f"rm -f at-*; echo here >at-{self.count}")

    def expect_own_files(self) -> None:
        wanted = directory_files(self.name, self.count, self.directory)
        files = self.load.view(self.session)
        lost = difference(wanted, files_of(self.name, files))
        expect(not lost, "\n".join([f"the session {self.session} has lost work:", *lost]))

    def rename(self) -> None:
        former, self.directory = self.directory, "right" if self.directory == "left" else "left"
        self.inside("rename", f"test -d {self.directory} || perl -e 'rename @ARGV[0], @ARGV[1] or die $!' "
                              f"{former} {self.directory}")

    def update(self) -> None:
        least = {name: count for name, count in self.load.published.items() if name != self.name}
        answer = self.load.change("update", session=self.session)
        expect(not answer["conflicts"], f"an update of {self.session} left conflicts: {answer}")
        self.load.expect_whole(f"the updated session {self.session}", self.load.view(self.session), least)

    def fork(self) -> None:
        former, self.session = self.session, f"{self.name}-{self.count}"
        self.load.change("fork", session=former, forks=[self.session])
        self.load.change("discard", sessions=[former])

    def roll_back(self) -> None:
        label = self.load.change("checkpoint", session=self.session)["label"]
        self.inside("write", "rm -rf ./*")
        self.load.change("rollback", session=self.session, label=label)

    def publish(self) -> None:
        message = f"{self.name} {self.count}"
        keep, check = self.chance.random() < 0.5, self.chance.random() < 0.1
        if self.chance.random() < 0.5:
            self.load.change_by_client("publish", self.session, "--allow-revert", "-m", message, *["--keep"] * keep,
                                       *["--check", "true"] * check)
        else:
            self.load.change("publish", session=self.session, keep=keep, message=message, allow_revert=True,
                             **{"check": "true"} if check else {})
        self.load.published[self.name] = self.count
        self.load.messages.append(message)

    def step(self) -> None:
        self.write()
        if self.chance.random() < 0.6:
            self.chance.choice([self.rename, self.rename, self.update, self.update, self.fork, self.roll_back])()
            self.expect_own_files()
        self.publish()


class User(Worker):
    """Edits the checkout, applies, and keeps house."""
    count = 0

    def apply(self) -> None:
        least = dict(self.load.published)
        self.load.change_by_client("apply")
        files = self.instance.checkout_files()
        self.load.expect_whole("the checkout", files, least)
        expect(files_of("user", files) == {"user/note": str(self.count)}, f"the user's edit is lost: {files}")

    def edit(self) -> None:
        self.count += 1
        self.instance.edit({"user/note": str(self.count)})
        if self.chance.random() < 0.3:
            self.instance.shell("git update-ref refs/heads/side $(git commit-tree -m side HEAD^{tree})")
        self.look_at_head()

    def look_at_head(self) -> None:
        least = dict(self.load.published)
        answer = self.load.insist("view", lambda: self.instance.execute(None, LIST_FILES))
        files = parse_files(answer["stdout"])
        self.load.expect_whole("head", files, least)
        is_put_off = any("taken in once the check" in warning for warning in answer["warnings"])
        expect(files["user/note"] == str(self.count) or is_put_off, f"head lacks the user's edit: {files}")

    def keep_house(self) -> None:
        self.load.change(self.chance.choice(["squash", "gc"]))

    def step(self) -> None:
        self.chance.choice([self.apply, self.edit, self.keep_house])()
        self.rest(2)


class Waiter(Worker):
    """Keeps a command running through many kills, in a session that has a gateway and is frozen now and then."""

    def step(self) -> None:
        load, instance = self.load, self.instance
        init_kills = load.init_kills
        bell = f"/tmp/bell-{next(load.keys)}"
        make_bell = f"test -p {bell} || mkfifo {bell}"
        load.insist("write", lambda: instance.inside(self.name, make_bell, network="restricted", allow=["a.test"]))
        command = load.change("run", session=self.name, argv=["cat", bell], detach=True)["id"]
        for _ in range(3):
            self.rest(4)
            load.change("update", session=self.name)
        # Opened both ways, it waits for no reader, which may be dead; cat ends as it is closed.
        ring = f"while grep -qszx '[/]{bell[1:]}' /proc/[0-9]*/cmdline; do : <>{bell}; done"
        load.insist("write", lambda: instance.inside(self.name, ring))
        answer = load.insist("wait", lambda: instance.call("wait", command=command, capture=True))
        went_on = answer.get("exit_code") == 0
        if not went_on and init_kills == load.init_kills and init_kills % 2 == 0:
            raise Broken(f"a command did not go on: {answer}")
        load.done["surviving command"] += went_on
