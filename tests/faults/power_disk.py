"""A disk with a write cache that forgets, served to QEMU by the network block device protocol over a socket pair.

Killing QEMU alone would lose too little: all that the guest had handed over would be safe in the host's page cache.
Here a write is safe only once the guest has flushed the disk, and the power can fail at any one of those flushes.
The disk can also be slow: it then holds some writes back for as long as the guest gets on without them, which shows up
a program that starts a write and does not wait for it.
"""

import contextlib
import os
import random
import select
import socket
import struct
import threading
from pathlib import Path
from typing import Callable, Iterator, Optional

BLOCK = 4096
# The protocol's "oldstyle" greeting: two magic numbers, the size, and the flags that offer flushes.
GREETING = struct.Struct(">8sQQI124x")
GREETING_MAGIC, CAN_FLUSH = 0x00420281861253, 0b101
REQUEST = struct.Struct(">IHHQQI")
REPLY = struct.Struct(">IIQ")
REPLY_MAGIC = 0x67446698
READ, WRITE, FLUSH = 0, 1, 3
SLOW_SHARE = 0.3
IDLE_SECONDS = 0.05


class Disk:
    def __init__(self, image: int, chance: random.Random) -> None:
        self.image = image
        self.chance = chance
        self.near_end, self.far_end = socket.socketpair()
        self.flushes = 0
        self.fatal_flush: Optional[int] = None
        self.on_failure: Callable[[], None] = lambda: None
        self.guest_is_idle: Optional[Callable[[], bool]] = None  # setting this makes the disk slow
        self.held: list[tuple[int, int, bytes]] = []  # the writes that it is slow about
        self.former: dict[int, list[bytes]] = {}  # by offset, all that a block has held since the last flush

    def blockdev(self) -> str:
        return f"driver=nbd,server.type=fd,server.str={self.far_end.fileno()}"

    def fail_after(self, flushes: int, on_failure: Callable[[], None]) -> None:
        """That many more flushes succeed. The next is never answered."""
        self.on_failure = on_failure
        self.fatal_flush = self.flushes + flushes

    def write(self, handle: int, offset: int, data: bytes) -> None:
        for block in range(offset, offset + len(data), BLOCK):
            self.former.setdefault(block, []).append(os.pread(self.image, BLOCK, block))
        os.pwrite(self.image, data, offset)
        self.reply(handle)

    def reply(self, handle: int, content: bytes = b"") -> None:
        self.near_end.sendall(REPLY.pack(REPLY_MAGIC, 0, handle) + content)

    def receive(self, size: int) -> bytes:
        data = self.near_end.recv(size, socket.MSG_WAITALL)
        if len(data) < size:
            raise ConnectionResetError("QEMU has ended")
        return data

    def serve_one(self) -> None:
        while self.held and not select.select([self.near_end], [], [], IDLE_SECONDS)[0]:
            if self.guest_is_idle and self.guest_is_idle():
                while self.held:
                    self.write(*self.held.pop())
        _, _, kind, handle, offset, length = REQUEST.unpack(self.receive(REQUEST.size))
        if kind == READ:
            self.reply(handle, os.pread(self.image, length, offset))
        elif kind == WRITE and self.guest_is_idle and self.chance.random() < SLOW_SHARE:
            self.held.append((handle, offset, self.receive(length)))
        elif kind == WRITE:
            self.write(handle, offset, self.receive(length))
        elif kind == FLUSH and self.flushes == self.fatal_flush:
            self.on_failure()
        elif kind == FLUSH:
            self.flushes += 1
            self.former.clear()
            self.reply(handle)

    def serve(self) -> None:
        with contextlib.suppress(ConnectionError):
            self.near_end.sendall(GREETING.pack(b"NBDMAGIC", GREETING_MAGIC, os.fstat(self.image).st_size, CAN_FLUSH))
            while True:
                self.serve_one()

    def forget(self) -> None:
        """Of the blocks that were not flushed, all, some or none go back to what they held."""
        share = self.chance.choice([1, 1, 0.5, 0.1, 0])
        for block, contents in sorted(self.former.items()):
            if self.chance.random() < share:
                os.pwrite(self.image, contents[0] if share == 1 else self.chance.choice(contents), block)


@contextlib.contextmanager
def powered(image: Path, chance: random.Random) -> Iterator[Disk]:
    """The power is off once the block is left, by which time QEMU must have ended."""
    with image.open("r+b") as file:
        disk = Disk(file.fileno(), chance)
        server = threading.Thread(target=disk.serve)
        with disk.near_end, disk.far_end:
            server.start()
            try:
                yield disk
            finally:
                disk.near_end.shutdown(socket.SHUT_RDWR)
                server.join()
        disk.forget()
