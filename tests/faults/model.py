"""Drives one instance of ephrun, in a directory of its own, through the supervisor's socket."""

import argparse
import contextlib
import json
import os
import select
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, Sequence

# Only there to end a hang.
PATIENCE_SECONDS = 120
GLOBAL_METHODS = {"doctor", "shutdown", "sandbox.ls", "mission.ls", "mission.logs", "mission.wait", "mission.send",
                  "mission.rm", "project.plan", "project.tasks", "project.show", "project.say", "project.log",
                  "project.controller", "project.show_controller"}
# A line for each line of each file, and one for each entry that has no lines.
LIST_FILES = ["find", ".", "-name", ".git", "-prune", "-o", "-type", "f", "-size", "+0", "-exec", "grep", "-aH", "",
              "{}", "+", "-o", "!", "-type", "d", "-printf", r"%p:(%y)%l\n"]

Answer = dict[str, Any]
Files = dict[str, str]  # by path; without the last line break


class Broken(Exception):
    """A promise was not kept."""


class Lost(Exception):
    """A call got no answer, so its outcome is unknown."""


class Refused(Exception):
    def __init__(self, method: str, failure: Answer) -> None:
        super().__init__(f"{method}: {failure.get('code')}: {failure.get('message')}")
        self.code = str(failure.get("code"))
        self.failure = failure


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Broken(complaint)


def eventually(condition: Callable[[], object], complaint: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        expect(time.monotonic() < deadline, complaint)
        time.sleep(0.002)


def kind_parser(description: Optional[str]) -> argparse.ArgumentParser:
    """What the runner passes to every kind of fault test."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", type=Path, help="ephrun")
    parser.add_argument("--long", action="store_true", help="the long form")
    parser.add_argument("--seed", type=int, default=1)
    return parser


def parse_files(listing: str) -> Files:
    files: Files = {}
    for line in listing.splitlines():
        path, _, text = line.removeprefix("./").partition(":")
        files[path] = f"{files[path]}\n{text}" if path in files else text
    return files


def kill(pid: int) -> bool:
    """Returns when the process is dead; False if it was already."""
    try:
        handle = os.pidfd_open(pid)
    except OSError:
        return False
    try:
        if select.select([handle], [], [], 0)[0]:
            return False
        signal.pidfd_send_signal(handle, signal.SIGKILL)
        expect(select.select([handle], [], [], PATIENCE_SECONDS)[0], f"process {pid} outlives SIGKILL")
        return True
    except ProcessLookupError:
        return False
    finally:
        os.close(handle)


class Instance:
    """Holds no state but the paths, so a new one over the same directory goes on where the last one was."""

    def __init__(self, program: Path, directory: Path) -> None:
        self.program = program
        self.directory = directory
        self.home = directory / "home"
        self.checkout = self.home / "project"
        self.state = directory / "state"
        self.environment = {name: value for name, value in os.environ.items()
                            if name == "PATH" or name.endswith("SAN_OPTIONS")}
        self.environment.update(HOME=str(self.home), EPHRUN_HOME=str(self.state), LC_ALL="C", GIT_CONFIG_NOSYSTEM="1")
        # For each ephrun that is run, and so for the supervisor that it starts: more variables, and a wrapper.
        self.variables: dict[str, str] = {}
        self.wrapper: list[str] = []

    def create_project(self, files: Mapping[str, str]) -> None:
        self.checkout.mkdir(parents=True, exist_ok=True)
        (self.home / ".gitconfig").write_text("[user]\nname = t\nemail = t@example.org\n[gc]\nauto = 0\n")
        self.edit(files)
        self.shell("git init -q --template= -b main; git add -A; git commit -qm start")

    def edit(self, files: Mapping[str, Optional[str]]) -> None:
        """In the checkout. None deletes a file."""
        for name, text in files.items():
            path = self.checkout / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text + "\n")

    def shell(self, script: str) -> None:
        subprocess.run(["sh", "-ec", script], cwd=self.checkout, env=self.environment, check=True)

    def spawn(self, *arguments: str) -> "subprocess.Popen[str]":
        """The real client."""
        return subprocess.Popen([*self.wrapper, str(self.program), *arguments], cwd=self.checkout, text=True,
                                env={**self.environment, **self.variables}, stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def cli(self, *arguments: str) -> tuple[int, str]:
        """The exit status and the output."""
        with self.spawn(*arguments) as process:
            try:
                output = "".join(process.communicate(timeout=PATIENCE_SECONDS))
            except subprocess.TimeoutExpired as timeout:
                process.kill()
                raise Broken(f"ephrun {' '.join(arguments)} hangs") from timeout
        return process.returncode, output

    def try_connect(self) -> Optional[socket.socket]:
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(str(self.state / "ephrun.sock"))
        except (FileNotFoundError, ConnectionError):
            connection.close()
            return None
        connection.settimeout(PATIENCE_SECONDS)
        return connection

    def connect(self) -> socket.socket:
        """Starts a supervisor if there is none."""
        if connection := self.try_connect():
            return connection
        _, output = self.cli("sandbox", "ls")
        if connection := self.try_connect():
            return connection
        raise Lost(f"no supervisor starts: {output}")

    def call(self, method: str, **params: Any) -> Answer:
        if method not in GLOBAL_METHODS:
            params.update(directory=str(self.checkout),
                          environment=[f"{name}={value}" for name, value in self.environment.items()])
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        try:
            return self.exchange(method, request)
        except Lost as loss:
            # As the real client does: a supervisor that was gone already has left the request unread.
            if not isinstance(loss.__cause__, ConnectionError):
                raise
        return self.exchange(method, request)

    def exchange(self, method: str, request: str) -> Answer:
        try:
            with self.connect() as connection, connection.makefile("rb") as lines:
                connection.sendall(request.encode() + b"\n")
                for message in (json.loads(line) for line in lines if line.endswith(b"\n")):
                    if "error" in message:
                        raise Refused(method, message["error"].get("data", message["error"]))
                    if "result" in message:
                        result: Answer = message["result"]
                        return result
        except ConnectionError as error:
            raise Lost(f"{method}: {error}") from error
        except TimeoutError as error:
            raise Broken(f"{method} hangs: {request[:300]}") from error
        raise Lost(f"{method}: the supervisor hung up")

    def execute(self, session: Optional[str], argv: Sequence[str], **params: Any) -> Answer:
        """A command that must succeed. Without a session it runs on head, in a throwaway."""
        params["session" if session else "remove"] = session or True
        answer = self.call("run", argv=argv, capture=True, **params)
        if answer.get("exit_code") != 0:
            raise Refused("run", {"code": "command_failed", "message": f"{argv}: {answer}", "answer": answer})
        return answer

    def run(self, session: Optional[str], argv: Sequence[str], **params: Any) -> str:
        return str(self.execute(session, argv, **params)["stdout"])

    def inside(self, session: Optional[str], script: str, **params: Any) -> str:
        return self.run(session, ["sh", "-ec", script], **params)

    def view(self, session: Optional[str]) -> Files:
        """A session's files, or head's."""
        return parse_files(self.run(session, LIST_FILES))

    def checkout_files(self) -> Files:
        return parse_files(subprocess.run(LIST_FILES, cwd=self.checkout, env=self.environment, check=True, text=True,
                                          errors="replace", stdout=subprocess.PIPE).stdout)

    def sessions(self, closed: bool = False) -> list[str]:
        return sorted(session["name"] for session in self.call("ls", closed=closed)["sessions"])

    def supervisor_pid(self) -> Optional[int]:
        if not (connection := self.try_connect()):
            return None
        with connection:
            return int(struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0])

    def kill_supervisor(self) -> bool:
        pid = self.supervisor_pid()
        return pid is not None and kill(pid)

    def check_store(self) -> None:
        status, output = self.cli("doctor", "--store")
        expect(status == 0, f"the store is damaged:\n{output}")

    def stop(self) -> None:
        status, output = self.cli("shutdown")
        expect(status == 0, f"cannot shut down: {output}")

    def remove(self) -> None:
        subprocess.run(["chmod", "-R", "u+rwX", self.directory], stderr=subprocess.DEVNULL)
        shutil.rmtree(self.directory)


@contextlib.contextmanager
def temporary_instance(program: Path, directory: Path) -> Iterator[Instance]:
    """After a failure its files stay."""
    instance = Instance(program, directory)
    instance.checkout.mkdir(parents=True)
    try:
        yield instance
    except BaseException:
        instance.cli("shutdown")
        raise
    instance.stop()
    instance.remove()
