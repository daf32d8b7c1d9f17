"""Runs one test program under watch: as an ordinary user, in a directory of its own, and with a time limit.

The worker that runs a job adopts whatever the job orphans. So it sees a daemon crash, and leaves no process behind.
"""

import ctypes
import os
import pwd
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, Mapping, NamedTuple, Optional

ACCOUNT_NAME = "ephrun-test"
PR_SET_CHILD_SUBREAPER = 36
EXIT_SKIPPED = 77
EXIT_SANITIZER = 86
CRASH_SIGNALS = {signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV, signal.SIGSYS}
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|Sanitizer has encountered|: runtime error: |==ERROR: Can't ")
CHECK_SUMMARY = re.compile(r"^\d+%: Checks: (\d+), Failures: 0, Errors: 0$", re.MULTILINE)
LINGER_SECONDS = 20


class Account(NamedTuple):
    name: str
    uid: int
    gid: int


class Job(NamedTuple):
    name: str
    command: list[str]
    programs: Path  # the directory that holds ephrun
    seconds: int
    as_root: bool = False
    once: bool = False  # of several builds, only the first runs it
    variables: Mapping[str, str] = {}
    obstacle: str = ""  # why it cannot start, which fails it
    reports: bool = False  # its output is shown also when it passes


class Result(NamedTuple):
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    text: str = ""
    seconds: float = 0


def ordinary_account() -> Optional[Account]:
    """Whom root runs the tests as: the user behind sudo, or else an account that is made for them."""
    if os.geteuid() != 0:
        return None
    name = os.environ.get("SUDO_USER", "root")
    if name == "root":
        name = ACCOUNT_NAME
        if name not in (entry.pw_name for entry in pwd.getpwall()):
            print(f"Adding the account {name}; 'userdel {name}' removes it.")
            subprocess.run(["/usr/sbin/useradd", "--system", "--no-create-home", name], check=True)
    entry = pwd.getpwnam(name)
    print(f"Started by root, so the tests run as {name}.", flush=True)
    return Account(name, entry.pw_uid, entry.pw_gid)


def can_enter(account: Optional[Account], directory: Path) -> bool:
    if not account:
        return os.access(directory, os.X_OK)
    return subprocess.run(["test", "-x", directory], user=account.uid, group=account.gid,
                          extra_groups=[]).returncode == 0


def prepare_worker() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0) < 0:
        raise OSError(ctypes.get_errno(), "cannot adopt orphans")
    # A signal that our caller ignores would stay ignored in the tests.
    for number in (signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_DFL)
    stop_cleanly_on_signals()


def stop_cleanly_on_signals() -> None:
    def stop(number: int, _frame: object) -> None:
        for each in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)


def children() -> dict[int, str]:
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            head, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(") ")
        except OSError:
            continue
        if rest.split()[1:2] == [str(os.getpid())]:
            found[int(pid)] = head.partition("(")[2]
    return found


def reap(ended: dict[int, int], seconds: float, enough: Callable[[], bool] = lambda: False) -> bool:
    """Collects exit codes until there are enough or no child is left. False if the time ran out first."""
    deadline = time.monotonic() + seconds
    while not enough():
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            break
        if pid:
            ended[pid] = os.waitstatus_to_exitcode(status)
        elif time.monotonic() > deadline:
            return False
        else:
            time.sleep(0.01)
    return True


def end_children() -> None:
    """A child's children become ours when it dies, so this ends them all."""
    while not reap({}, 0.05):
        for pid in children():
            os.kill(pid, signal.SIGKILL)


def remove_tree(path: Path) -> None:
    subprocess.run(["chmod", "-R", "u+rwX", path], stderr=subprocess.DEVNULL)
    subprocess.run(["rm", "-rf", path])


def environment(job: Job, directory: Path, account: Optional[Account]) -> dict[str, str]:
    sanitizer = f"log_path={directory}/sanitizer/report:exitcode={EXIT_SANITIZER}"
    variables = {
        "T": str(directory),
        "HOME": f"{directory}/home",
        "TMPDIR": f"{directory}/tmp",
        "EPHRUN_HOME": f"{directory}/state",
        "PATH": f"{job.programs}:/usr/local/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "TEST_SCALE": os.environ.get("TEST_SCALE", "1"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "ASAN_OPTIONS": sanitizer,
        "UBSAN_OPTIONS": f"{sanitizer}:print_stacktrace=1",
        **job.variables,
    }
    if job.as_root and account:
        variables["ORDINARY_USER"] = account.name
    return variables


def read_text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def logs(directory: Path) -> Iterator[Path]:
    found = subprocess.run(["find", directory, "-type", "f", "-name", "*.log", "-size", "+0", "-print0"],
                           capture_output=True)
    return (Path(os.fsdecode(name)) for name in found.stdout.split(b"\0") if name)


def sanitizer_reports(directory: Path) -> Iterator[str]:
    """Beside GCC's ASan, UBSan ignores log_path; and init cannot reach that path. Both then write to stderr."""
    for path in [*(directory / "sanitizer").iterdir(), directory / "output", *logs(directory)]:
        text = read_text(path)
        if report := SANITIZER_REPORT.search(text):
            lines = text[text.rfind("\n", 0, report.start()) + 1:].splitlines()
            yield "\n".join([f"a sanitizer reported, in {path.relative_to(directory)}:", *lines[:40]])


def watch(job: Job, directory: Path, account: Optional[Account]) -> tuple[Optional[int], list[str]]:
    """Gives the job's exit code, unless it ran out of time, and all else that went wrong."""
    user = None if job.as_root else account
    for path in (directory, directory / "home", directory / "tmp", directory / "sanitizer"):
        path.mkdir(exist_ok=True)
        if user:
            os.chown(path, user.uid, user.gid)
    with (directory / "output").open("ab") as output:
        if user:
            os.fchown(output.fileno(), user.uid, user.gid)
        process = subprocess.Popen(job.command, cwd=directory, env=environment(job, directory, account),
                                   stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True,
                                   user=user.uid if user else None, group=user.gid if user else None,
                                   extra_groups=[] if user else None)
    ended: dict[int, int] = {}
    faults = []
    if not reap(ended, job.seconds, lambda: process.pid in ended):
        faults.append(f"not done after {job.seconds} seconds")
    elif not reap(ended, LINGER_SECONDS):
        faults.append(f"left running: {', '.join(sorted(children().values()))}")
    code = ended.pop(process.pid, None)
    process.returncode = code or 0
    faults += [f"a daemon ended with status {status}" for status in ended.values()
               if status == EXIT_SANITIZER or -status in CRASH_SIGNALS]
    return code, faults


def judge(code: Optional[int], faults: list[str], directory: Path) -> Result:
    output = read_text(directory / "output")
    faults += sanitizer_reports(directory)
    if code == EXIT_SKIPPED and not faults:
        return Result(skipped=1, text=output.strip().rpartition("\n")[2])
    if code == 0 and not faults:
        summary = CHECK_SUMMARY.search(output)
        skips = [line for line in output.splitlines() if summary and line.lower().startswith("skip")]
        return Result(passed=(int(summary[1]) if summary else 1) - len(skips), skipped=len(skips),
                      text="\n".join(skips))
    lines = output.splitlines()[-20:] + faults
    lines += [f"supervisor.log: {line}" for line in read_text(directory / "state/supervisor.log").splitlines()[-5:]]
    return Result(failed=1, text="\n".join(lines) or f"exit status {code}")


def run_job(job: Job, account: Optional[Account], keep_failed: bool) -> Result:
    if job.obstacle:
        return Result(failed=1, text=job.obstacle)
    if job.as_root and not account:
        return Result(skipped=1, text="it needs root")
    started = time.monotonic()
    directory = Path(tempfile.mkdtemp(prefix="ephrun-test.")).resolve()
    keep = False
    try:
        result = judge(*watch(job, directory, account), directory)
        if job.reports and result.passed:
            result = result._replace(text=read_text(directory / "output"))
        keep = keep_failed and result.failed > 0
        return result._replace(seconds=time.monotonic() - started,
                               text=result.text + (f"\nits files are in {directory}" if keep else ""))
    finally:
        end_children()
        if not keep:
            remove_tree(directory)
