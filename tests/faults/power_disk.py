"""A disk with a write cache that forgets, served to QEMU by the network block device protocol over a socket pair.

Killing QEMU alone would lose too little: all that the guest had handed over would be safe in the host's page cache.
Here a write is safe only once the guest has flushed the disk, and the power can fail at any one of those flushes.
"""

import contextlib
import os
import random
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


class Disk:
    def __init__(self, image: int) -> None:
        self.image = image
        self.near_end, self.far_end = socket.socketpair()
        self.flushes = 0
        self.fatal_flush: Optional[int] = None
        self.on_failure: Callable[[], None] = lambda: None
        self.former: dict[int, list[bytes]] = {}  # by offset, all that a block has held since the last flush

    def blockdev(self) -> str:
        return f"driver=nbd,server.type=fd,server.str={self.far_end.fileno()}"

    def fail_after(self, flushes: int, on_failure: Callable[[], None]) -> None:
        """That many more flushes succeed. The next is never answered."""
        self.on_failure = on_failure
        self.fatal_flush = self.flushes + flushes

    def write(self, offset: int, data: bytes) -> None:
        for block in range(offset, offset + len(data), BLOCK):
            self.former.setdefault(block, []).append(os.pread(self.image, BLOCK, block))
        os.pwrite(self.image, data, offset)

    def serve(self) -> None:
        with contextlib.suppress(ConnectionError), self.near_end.makefile("rb") as stream:
            self.near_end.sendall(GREETING.pack(b"NBDMAGIC", GREETING_MAGIC, os.fstat(self.image).st_size, CAN_FLUSH))
            while len(header := stream.read(REQUEST.size)) == REQUEST.size:
                _, _, kind, handle, offset, length = REQUEST.unpack(header)
                if kind == WRITE:
                    data = stream.read(length)
                    self.write(offset, data[:len(data) - len(data) % BLOCK])
                elif kind == FLUSH and self.flushes == self.fatal_flush:
                    self.on_failure()
                    return
                elif kind == FLUSH:
                    self.flushes += 1
                    self.former.clear()
                content = os.pread(self.image, length, offset) if kind == READ else b""
                self.near_end.sendall(REPLY.pack(REPLY_MAGIC, 0, handle) + content)

    def forget(self, chance: random.Random) -> None:
        """Of the blocks that were not flushed, all, some or none go back to what they held."""
        share = chance.choice([1, 1, 0.5, 0.1, 0])
        for block, contents in sorted(self.former.items()):
            if chance.random() < share:
                os.pwrite(self.image, contents[0] if share == 1 else chance.choice(contents), block)


@contextlib.contextmanager
def powered(image: Path, chance: random.Random) -> Iterator[Disk]:
    """The power is off once the block is left, by which time QEMU must have ended."""
    with image.open("r+b") as file:
        disk = Disk(file.fileno())
        server = threading.Thread(target=disk.serve)
        with disk.near_end, disk.far_end:
            server.start()
            try:
                yield disk
            finally:
                disk.near_end.shutdown(socket.SHUT_RDWR)
                server.join()
        disk.forget(chance)
