"""Runs cases in the QEMU guest, one after another in one boot, while the host does other things.

Run as a program, it is the guest's half: it takes the jobs from a file, and prints a line of JSON for each.
"""

import contextlib
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import termios
import time
from pathlib import Path
from typing import Iterator

import harness
import machine
from harness import Job, Result
from machine import under

# Places in the guest.
PREFIX = Path("/usr/local")
SOURCES = Path("/opt/ephrun")
JOBS = SOURCES / "jobs.json"
UNIT = Path("/etc/systemd/system/ephrun-tests.service")

CASE_SECONDS = 600
SESSION_VARIABLES = ["USER", "LOGNAME", "XDG_RUNTIME_DIR", "XDG_SESSION_ID", "DBUS_SESSION_BUS_ADDRESS"]


def add_jobs(root: Path, sources: Path, jobs: list[Job]) -> None:
    shutil.copytree(sources, under(root, SOURCES))
    under(root, JOBS).write_text(json.dumps([[job.name, job.command] for job in jobs]))
    wanted = under(root, UNIT.parent / "multi-user.target.wants")
    wanted.mkdir(parents=True)
    shutil.copyfile(sources / "tests/vm" / UNIT.name, under(root, UNIT))
    (wanted / UNIT.name).symlink_to(UNIT)


def console_tail(running: machine.Machine) -> str:
    return "".join(f"\nconsole: {line}" for line in harness.read_text(running.console).splitlines()[-40:])


def lines(running: machine.Machine) -> Iterator[str]:
    """Ends when the guest does, or has been silent for longer than a case may take."""
    with running.output.open("rb") as output:
        line, deadline = b"", time.monotonic() + 2 * CASE_SECONDS
        while time.monotonic() < deadline:
            has_ended = running.process.poll() is not None
            line += output.readline()
            if line.endswith(b"\n"):
                yield line.decode()
                line, deadline = b"", time.monotonic() + 2 * CASE_SECONDS
            elif has_ended:
                return
            else:
                time.sleep(0.2)


def collect(running: machine.Machine, jobs: list[Job]) -> Iterator[tuple[str, Result]]:
    answered = 0
    for job, line in zip(jobs, lines(running)):
        result = Result(*json.loads(line))
        answered += 1
        yield job.name, result._replace(text=result.text + console_tail(running)) if result.failed else result
    for index, job in enumerate(jobs[answered:]):
        text = "the guest did not get this far" if index else "the guest ended or hung" + console_tail(running)
        yield job.name, Result(failed=1, text=text)


@contextlib.contextmanager
def start(fixtures: Path, root: Path, sources: Path, jobs: list[Job]) -> Iterator[Iterator[tuple[str, Result]]]:
    """Gives the results, to be waited for later. ephrun is installed in @root, and the guest's files go beside it."""
    machine.add_libraries(root, PREFIX)
    add_jobs(root, sources, jobs)
    with machine.boot(fixtures, root, root.parent) as running:
        yield collect(running, jobs)


def journal_since(started: float) -> str:
    found = subprocess.run(["journalctl", "--quiet", "--lines=25", "--output=cat", f"--since=@{started:.0f}"],
                           text=True, errors="replace", stdout=subprocess.PIPE)
    return "".join(f"\njournal: {line}" for line in found.stdout.splitlines())


def run_job(job: Job) -> Result:
    started = time.time()
    result = harness.run_job(job, None, False)
    return result._replace(text=result.text + journal_since(started)) if result.failed else result


def main() -> None:
    variables = {name: os.environ[name] for name in SESSION_VARIABLES} | {"PATIENCE_SECONDS": "150"}
    jobs = [Job(name, command, PREFIX / "bin", CASE_SECONDS, variables=variables)
            for name, command in json.loads(JOBS.read_text())]
    # A worker must have no children but its job's, and PAM has given this process one.
    with multiprocessing.Pool(1, harness.prepare_worker) as pool:
        for result in pool.imap(run_job, jobs):
            print(json.dumps(result), flush=True)
        pool.close()
        pool.join()
    # The guest powers off as soon as this ends.
    termios.tcdrain(sys.stdout)


if __name__ == "__main__":
    main()
