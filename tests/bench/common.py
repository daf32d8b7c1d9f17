"""What the benchmarks share: a scratch instance that belongs to an ordinary user, projects, and a table of ratios."""

import argparse
import contextlib
import json
import os
import pwd
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Optional

ROOT = Path(__file__).resolve().parents[2]
FILES = 5000
GIT_CONFIG = "[user]\nname = Bench\nemail = bench@example.test\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"

Timer = Callable[[], float]


def run(*command: str, cwd: Optional[Path] = None, allowed: tuple[int, ...] = (),
        given: str = "") -> subprocess.CompletedProcess[str]:
    """Ends the benchmark if the command fails, unless its status is allowed."""
    done = subprocess.run(command, cwd=cwd, input=given, capture_output=True, errors="surrogateescape")
    if done.returncode not in (0, *allowed):
        sys.exit(f"{done.stdout}{done.stderr}failed in {cwd or Path.cwd()}: {' '.join(command)}")
    return done


def ask(command: str, *arguments: str, cwd: Optional[Path] = None, allowed: tuple[int, ...] = ()) -> Any:
    """What a command of ephrun answers in JSON."""
    return json.loads(run("ephrun", command, "--json", *arguments, cwd=cwd, allowed=allowed).stdout)


def require_tools(**packages: str) -> None:
    """Each keyword is a program, and its value the Debian package that has it."""
    if missing := sorted({package for tool, package in packages.items() if not shutil.which(tool)}):
        sys.exit(f"this needs Debian's {', '.join(missing)}")


def program(name: str) -> Path:
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"{name} is not a program")
    return Path(found).resolve()


def option_parser(description: str, trees: bool = False) -> argparse.ArgumentParser:
    """With the options that instance() reads."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ephrun", type=program, help="the program, where an ordinary user can run it")
    parser.add_argument("--user", default=os.environ.get("SUDO_USER", "nobody"), help="whom root runs this as")
    if trees:
        parser.add_argument("--trees", type=lambda name: Path(name).resolve(), metavar="DIR",
                            help="what tests/bench/trees made; it is only read")
    return parser


def become(user: pwd.struct_passwd, scratch: Path) -> None:
    print(f"Started by root, so this runs as {user.pw_name}.")
    run("chown", "-R", f"{user.pw_uid}:{user.pw_gid}", str(scratch))
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


@contextlib.contextmanager
def instance(options: argparse.Namespace, fill: Callable[[Path], object] = lambda home: None,
             path: str = "/usr/local/bin:/usr/bin:/bin") -> Iterator[Path]:
    """
    Gives a scratch directory with HOME at home/ and EPHRUN_HOME at state/, and leaves nothing behind. Root becomes an
    ordinary user for good, after `fill` has put into HOME whatever that user might be unable to read.
    """
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="ephrun-bench.") as name:
        scratch = Path(name)
        home = scratch / "home"
        home.mkdir()
        (home / ".gitconfig").write_text(GIT_CONFIG)
        fill(home)
        os.chdir(home)
        if os.geteuid() == 0:
            become(pwd.getpwnam(options.user), scratch)
        os.environ.clear()
        os.environ.update(PATH=f"{options.ephrun.parent}:{path}", HOME=str(home), EPHRUN_HOME=f"{scratch}/state",
                          LANG="C.UTF-8", GIT_EDITOR="true")
        print(f"{len(os.sched_getaffinity(0))} cores, Linux {os.uname().release}", flush=True)
        try:
            yield scratch
        finally:
            os.chdir(scratch)
            run("ephrun", "shutdown")
            # Directories alone: a file may be a hard link into the trees.
            run("find", name, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";")


def commit_all(project: Path) -> None:
    for command in ("init", "add --all", "commit --quiet --allow-empty --message=Start"):
        run("git", *command.split(), cwd=project)


def make_project(project: Path, files: int = FILES) -> None:
    """A git repository of small C files, of which the first is part0/module0/file0.c."""
    project.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        file = project / f"part{number % 10}/module{number % 250}/file{number}.c"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"int value_{number};\n" * 100)
    commit_all(project)
    # Otherwise the first rounds share the disk with the writing of all this.
    run("sync", "-f", str(project))


def timed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return 1000 * (time.perf_counter() - start)


def spawn_ms(*command: str, silent: bool = False) -> float:
    """For commands so short that the pipes of run() would count. It runs in the current directory."""
    path = shutil.which(command[0]) or command[0]
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3 if silent else 2)]
    environment = dict(os.environb)
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(path, command, environment, file_actions=quiet), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed in {Path.cwd()}: {' '.join(command)}")
    return 1000 * elapsed


def mean_ms(action: Callable[[], object], runs: int) -> float:
    for _ in range(5):
        action()
    return timed_ms(lambda: [action() for _ in range(runs)]) / runs


def take_turns(rounds: int, *timers: Timer) -> list[list[float]]:
    """Each timer's results. The order is turned about in every other round, so that the machine's drift cancels."""
    times: list[list[float]] = [[] for _ in timers]
    for number in range(rounds):
        for side in sorted(range(len(timers)), reverse=number % 2 == 1):
            times[side].append(timers[side]())
    return times


def print_heading(baseline: str, subject: str = "ephrun") -> None:
    print(f"{'':42} {subject:>12} {baseline:>12} {'ratio':>6}  {'range':11} {'target':>6}")


def print_row(name: str, target: Optional[float], ours: list[float], theirs: list[float], unit: str = "ms") -> bool:
    """Medians, with each ratio taken within one round. False if there is a target and it is missed."""
    ratios = [a / b for a, b in zip(ours, theirs)]
    ratio = statistics.median(ratios)
    met = target is None or ratio <= target
    verdict = "" if target is None else f"{target:6.2f}  {'met' if met else 'MISSED'}"
    print(f"{name:42} {statistics.median(ours):8.2f} {unit:3} {statistics.median(theirs):8.2f} {unit:3} {ratio:6.3f}"
          f"  {f'{min(ratios):.2f}-{max(ratios):.2f}':11} {verdict}".rstrip(), flush=True)
    return met


def compare(name: str, target: Optional[float], rounds: int, ours: Timer, theirs: Timer) -> bool:
    times = take_turns(rounds, ours, theirs)
    return print_row(name, target, times[0], times[1])
