"""A QEMU guest with Debian's kernel and systemd, as tests/debian/prepare makes it.

It has no network device, and what it writes to its disk is thrown away. Files go in as a tar archive on a second disk,
whose new files are added to the root before systemd starts. Text comes out through two serial ports.
"""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Iterator, NamedTuple

QEMU = "qemu-system-x86_64"
MEMORY = "2G"
KERNEL_ARGUMENTS = [
    "root=/dev/nvme0n1", "rootwait", "console=ttyS0", "quiet", "panic=-1",
    # Emulation pays dearly for these defences and self-tests.
    "mitigations=off", "norandmaps", "nokaslr", "init_on_alloc=0", "cryptomgr.notests", "audit=0",
    # The host may leave the guest without a processor for long.
    "nowatchdog", "no_timer_check", "tsc=reliable", "rcupdate.rcu_cpu_stall_suppress=1", "nvme_core.io_timeout=600",
]
SYSTEMD_ARGUMENTS = [
    "rw", "systemd.show_status=error", "init=/bin/sh", "--", "-ec",
    '"mkdir -p /dev; mount -t devtmpfs dev /dev; until test -b /dev/nvme0n2; do sleep 0.1; done; '
    'tar -xf /dev/nvme0n2 --skip-old-files; exec /sbin/init"',
]


class Machine(NamedTuple):
    process: "subprocess.Popen[bytes]"
    console: Path  # what the kernel, systemd and QEMU itself have said
    output: Path  # what was written to /dev/ttyS1


def obstacle(fixtures: Path) -> str:
    """Why no guest can be booted here, if so."""
    if (fixtures / "unavailable").exists():
        return (fixtures / "unavailable").read_text().strip()
    if not (fixtures / "guest.stamp").exists():
        return f"{fixtures} holds no guest; './quickstart test' makes it"
    return "" if shutil.which(QEMU) else f"{QEMU} is not installed"


def accelerator() -> list[str]:
    """A KVM that has no help from the processor boots only kernels that were made for it."""
    if {"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()) and os.access("/dev/kvm", os.R_OK | os.W_OK):
        return ["-accel", "kvm", "-accel", "tcg", "-cpu", "max"]
    return ["-accel", "tcg", "-cpu", "qemu64,+rdrand"]


def under(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def add_libraries(root: Path, prefix: Path) -> None:
    """The guest is the same Debian as the host, so it can use the host's copies of the libraries that it lacks."""
    programs = [path for path in under(root, prefix).rglob("*") if path.is_file() and os.access(path, os.X_OK)]
    linked = subprocess.run(["ldd", *programs], text=True, capture_output=True).stdout
    for library in set(re.findall(r"=> (/\S+)", linked)):
        target = under(root, Path(library).parent.resolve() / Path(library).name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, target)


def option_value(path: Path) -> str:
    return str(path).replace(",", ",,")


def command(fixtures: Path, memory: str, arguments: list[str]) -> list[str]:
    """QEMU with the kernel, and with the console on its standard output. It ends when its parent does."""
    return ["setpriv", "--pdeathsig", "KILL", QEMU, "-nodefaults", "-no-user-config", "-no-reboot", *accelerator(),
            "-display", "none", "-nic", "none", "-m", memory, "-serial", "stdio",
            "-kernel", str(fixtures / "guest/vmlinuz"), "-append", " ".join(KERNEL_ARGUMENTS + arguments)]


@contextlib.contextmanager
def boot(fixtures: Path, files: Path, scratch: Path) -> Iterator[Machine]:
    """Runs the guest, with the tree @files added to its root, until it powers off or the block is left."""
    console, output = scratch / "console", scratch / "output"
    subprocess.run(["tar", "-cf", scratch / "files.tar", "--owner=0", "--group=0", "-C", files, "."], check=True)
    output.touch()
    disks = {1: fixtures / "guest/disk.img", 2: scratch / "files.tar"}
    qemu = [*command(fixtures, MEMORY, SYSTEMD_ARGUMENTS), "-serial", f"file:{output}", "-device", "nvme,serial=disks"]
    for number, path in disks.items():
        qemu += ["-drive", f"file={option_value(path)},format=raw,if=none,id=disk{number},snapshot=on",
                 "-device", f"nvme-ns,drive=disk{number},nsid={number}"]
    with console.open("wb") as log:
        process = subprocess.Popen(qemu, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                   env={**os.environ, "TMPDIR": str(scratch)})
    try:
        yield Machine(process, console, output)
    finally:
        process.kill()
        process.wait()
