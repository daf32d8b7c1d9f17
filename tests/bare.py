"""The guest of machine.py without systemd: a read-only root, a disk for the ordinary user's home, and a shell of theirs
that the host talks to.

Under emulation a boot takes many seconds. So the machine boots once, and is saved before it has read the home's disk.
Each start goes on from there in a new QEMU, and knows as little of that disk as a new boot would.
"""

import contextlib
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

import machine

PREFIX = Path("/usr/local")
INIT = PREFIX / "sbin/bare-init"
USER_ID = 1000
SILENCE_SECONDS = 300
# QEMU cannot save a machine that has NVMe, nor does its NVMe honour a write that must pass the cache.
DISK_MODULES = ["virtio/virtio", "virtio/virtio_ring", "virtio/virtio_pci_legacy_dev", "virtio/virtio_pci_modern_dev",
                "virtio/virtio_pci", "block/virtio_blk"]
EARLY_INIT = f"""#!/busybox sh
set -e
for module in {' '.join(Path(module).name for module in DISK_MODULES)}; do /busybox insmod /$module.ko; done
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 -o ro /dev/vda /root
/busybox mount -o move /dev /root/dev
exec /busybox switch_root /root {INIT}
"""


class Reply(NamedTuple):
    status: int
    text: str  # standard output and standard error


class Stopped(Exception):
    """The guest ended, or fell silent, before it replied."""


def obstacle(fixtures: Path) -> str:
    return machine.obstacle(fixtures) or ("" if shutil.which("busybox") else "busybox-static is not installed")


def debugfs(image: Path, requests: Sequence[str], *options: str) -> str:
    return subprocess.run(["/usr/sbin/debugfs", *options, "-f", "-", image], input="\n".join(requests), text=True,
                          check=True, capture_output=True).stdout


def make_root(original: Path, programs: Sequence[Path], image: Path) -> None:
    files = image.with_suffix(".files")
    for source, directory in [*((program, "bin") for program in programs),
                              (Path(__file__).parent / "vm" / INIT.name, "sbin")]:
        target = machine.under(files, PREFIX / directory)
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    machine.add_libraries(files, PREFIX)
    subprocess.run(["cp", "--sparse=always", "--reflink=auto", "--no-preserve=mode", original, image], check=True)
    # debugfs leaves what is there already as it is.
    debugfs(image, ["mkdir dev", *(f'cd "/{path.parent.relative_to(files)}"\nwrite "{path}" "{path.name}"'
                                   for path in sorted(files.rglob("*")) if path.is_file())], "-w")
    shutil.rmtree(files)


def make_initramfs(root: Path, image: Path) -> None:
    files = image.with_suffix(".files")
    files.mkdir()
    version = next(line.split("/")[5] for line in debugfs(root, ["ls -p /usr/lib/modules"]).splitlines()
                   if "-amd64/" in line)
    debugfs(root, [f'dump /usr/lib/modules/{version}/kernel/drivers/{module}.ko "{files / Path(module).name}.ko"'
                   for module in DISK_MODULES])
    shutil.copy(str(shutil.which("busybox")), files)
    (files / "init").write_text(EARLY_INIT)
    (files / "init").chmod(0o755)
    with image.open("wb") as archive:
        subprocess.run(["busybox", "cpio", "-o", "-H", "newc", "-R", "0:0"], cwd=files, stdout=archive, check=True,
                       input="\n".join(path.name for path in files.iterdir()).encode(), stderr=subprocess.DEVNULL)


def make_home(image: Path) -> None:
    subprocess.run(["/usr/sbin/mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E",
                    f"root_owner={USER_ID}:{USER_ID},lazy_itable_init=0,lazy_journal_init=0", image, "1G"],
                   check=True, stdout=subprocess.DEVNULL)


class Shell:
    def __init__(self, process: "subprocess.Popen[bytes]", port: socket.socket, monitor: socket.socket,
                 console: Path) -> None:
        self.process = process
        self.port = port
        self.monitor = monitor
        self.console = console

    def stopped(self, text: bytes) -> Stopped:
        return Stopped("\n".join(["the guest ended or hung", text.decode(errors="replace"),
                                  *self.console.read_text(errors="replace").splitlines()[:20]]))

    def await_running(self) -> None:
        """What the port gets while the machine is being loaded is lost."""
        with contextlib.suppress(ConnectionError, TimeoutError), self.monitor.makefile("rb") as lines:
            self.monitor.sendall(b"info status\n")
            for line in lines:
                if line.startswith(b"VM status: running"):
                    return
                if line.startswith(b"VM status:"):
                    time.sleep(0.02)
                    self.monitor.sendall(b"info status\n")
        raise self.stopped(b"")

    def is_idle(self) -> bool:
        """Whether none of QEMU's threads wants a processor. On a busy host, silence alone does not tell."""
        with contextlib.suppress(OSError):
            return all(path.read_text().rpartition(") ")[2][0] != "R"
                       for path in Path(f"/proc/{self.process.pid}/task").glob("*/stat"))
        return False

    def exchange(self, request: str, end: bytes) -> str:
        text = b""
        with contextlib.suppress(ConnectionError, TimeoutError):
            self.port.sendall(request.encode())
            while more := self.port.recv(65536):
                text += more
                if text.endswith(end):
                    return text.removesuffix(end).decode(errors="replace")
        raise self.stopped(text)

    def run(self, script: str) -> Reply:
        """Runs @script in a subshell, under `set -e`."""
        answer = self.exchange(f"(set -e\n{script}\n) </dev/null; printf '\\n%s\\0' $?\n", b"\0")
        text, _, status = answer.rpartition("\n")
        return Reply(int(status), text)


class Guest:
    def __init__(self, fixtures: Path, ephrun: Path, tools: Sequence[str], scratch: Path) -> None:
        """It gets @ephrun, with the programs that go with it, and the host's @tools."""
        self.fixtures = fixtures.resolve()
        self.scratch = scratch
        self.home = scratch / "home.img"
        programs = [*ephrun.parent.glob("ephrun*"), *ephrun.parents[1].glob("libexec/ephrun/ephrun*"),
                    *(Path(shutil.which(tool) or tool) for tool in tools)]
        make_root(fixtures / "guest/disk.img", [path for path in programs if path.is_file() and not path.suffix],
                  scratch / "root.img")
        make_initramfs(scratch / "root.img", scratch / "initramfs.img")
        make_home(self.home)
        self.boot_and_save()

    def plain_home(self) -> str:
        return f"driver=file,filename={machine.option_value(self.home)}"

    @contextlib.contextmanager
    def qemu(self, home: str, options: Sequence[str], descriptors: Sequence[int]) -> Iterator[Shell]:
        (port, far_port), (monitor, far_monitor) = socket.socketpair(), socket.socketpair()
        command = [*machine.command(self.fixtures, "384M", []), "-initrd", "initramfs.img", *options,
                   "-chardev", f"socket,id=shell,fd={far_port.fileno()}", "-serial", "chardev:shell",
                   "-chardev", f"socket,id=monitor,fd={far_monitor.fileno()}", "-mon", "chardev=monitor",
                   "-blockdev", "node-name=root,driver=file,filename=root.img,read-only=on",
                   "-device", "virtio-blk-pci,drive=root",
                   "-blockdev", f"node-name=home,{home}",
                   "-device", "virtio-blk-pci,drive=home,logical_block_size=4096,physical_block_size=4096"]
        with port, monitor:
            with far_port, far_monitor, (self.scratch / "console").open("wb") as log:
                process = subprocess.Popen(command, cwd=self.scratch, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                           pass_fds=[far_port.fileno(), far_monitor.fileno(), *descriptors])
            try:
                port.settimeout(SILENCE_SECONDS)
                monitor.settimeout(SILENCE_SECONDS)
                yield Shell(process, port, monitor, self.scratch / "console")
            finally:
                process.kill()
                process.wait()

    def boot_and_save(self) -> None:
        with self.qemu(self.plain_home(), [], []) as shell:
            shell.exchange("", b"booted\n")
            shell.monitor.sendall(b'migrate_set_parameter max-bandwidth 100G\nmigrate "exec:cat >saved"\nquit\n')
            shell.process.wait(SILENCE_SECONDS)

    @contextlib.contextmanager
    def start(self, home: str = "", descriptors: Sequence[int] = ()) -> Iterator[Shell]:
        """@home is the argument of QEMU's -blockdev, and may name @descriptors. Leaving the block kills QEMU."""
        with (self.scratch / "saved").open("rb") as saved, self.qemu(
                home or self.plain_home(), ["-incoming", f"fd:{saved.fileno()}"],
                [saved.fileno(), *descriptors]) as shell:
            shell.await_running()
            shell.exchange(f"{time.time()}\n", b"ready\n")
            yield shell
