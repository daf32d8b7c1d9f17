"""
hostile_worker.py EPHRUN_NODE URL NAME PLAY_FILE: joins a test's fleet as a worker, through the real ephrun-node.
It answers each mirror.fetch with the play that PLAY_FILE then names, in bytes written from docs/fleet-work.md.
"""

import hashlib
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, Callable

FILE, LINK, DIRECTORY = 1, 2, 3
END, DATA, HOLE, KNOWN = b"\0", b"\1", b"\2", b"\3"

answers: dict[bytes, bytes] = {}
epoch = 0


def digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=32).digest()


def pieces(data: bytes) -> bytes:
    parts = [data[at:at + 65536] for at in range(0, len(data), 65536)]
    return b"".join(DATA + struct.pack("<I", len(part)) + part for part in parts) + END


def entry(name: bytes, kind: int, rest: bytes = b"", mode: int = 0o755) -> bytes:
    return name + b"\0" + struct.pack("<BHqI", kind, mode, 1, 0) + rest


def file(name: bytes, content: bytes = b"evil\n", answer: bytes = b"", size: int = 0, mode: int = 0o644) -> bytes:
    known_by = digest(b"F" + struct.pack("<QQ", len(content), 0) + content)
    answers[known_by] = answer or pieces(content)
    return entry(name, FILE, struct.pack("<Q", size or len(content)) + known_by, mode)


def listing(*entries: bytes) -> bytes:
    known_by = digest(b"B" + b"".join(entries))
    answers[known_by] = pieces(b"".join(entries))
    return known_by


def nested(depth: int, names: list[bytes]) -> bytes:
    inner = listing(file(b"leaf"))
    for _ in range(depth):
        inner = listing(*(entry(name, DIRECTORY, inner) for name in names))
    return inner


def forged_listing() -> bytes:
    root = listing(file(b"promised"))
    answers[root] = pieces(file(b"delivered"))
    return root


def outside() -> bytes:
    return os.fsencode(Path(sys.argv[4]).parent / "outside")


PLAYS: dict[str, Callable[[], bytes]] = {
    "honest": lambda: listing(file(b"honest.txt", b"honest\n")),
    "old_lease": lambda: listing(file(b"honest.txt", b"honest\n")),
    "dots": lambda: listing(entry(b"..", DIRECTORY, listing(file(b"escaped")))),
    "slash": lambda: listing(file(b"../escaped")),
    "absolute": lambda: listing(file(outside() + b"/escaped")),
    "through_link": lambda: listing(entry(b"a", LINK, outside() + b"\0"),
                                    entry(b"a", DIRECTORY, listing(file(b"escaped")))),
    "disorder": lambda: listing(file(b"b"), file(b"a")),
    "device": lambda: listing(entry(b"disk", 7)),
    "setuid": lambda: listing(file(b"shell", mode=0o4755)),
    "long_name": lambda: listing(file(b"n" * 256)),
    "cut": lambda: listing(file(b"a")[:-1]),
    "deep": lambda: nested(257, [b"d"]),
    "bomb": lambda: nested(30, [b"a", b"b", b"c"]),
    "forged_listing": forged_listing,
    "forged_file": lambda: listing(file(b"a", b"good\n", pieces(b"evil\n"))),
    "overlong": lambda: listing(file(b"a", b"long\n", pieces(b"longer than that\n"))),
    "two_sizes": lambda: listing(file(b"a"), file(b"b", size=99)),
    "unknown_chunk": lambda: listing(file(b"a", b"chunk\n", KNOWN + struct.pack("<I", 7))),
    "endless": lambda: listing(file(b"a", b"holes\n", (HOLE + struct.pack("<Q", 0)) * 600000)),
    "half": lambda: listing(file(b"a", b"whole\n"), file(b"b", b"half of it\n", pieces(b"half")[:-1])),
}


def give(stream: socket.socket, play: str) -> None:
    stream.sendall(PLAYS[play]())
    wants = stream.makefile("rb")
    while size := int.from_bytes(wants.read(4), "little"):
        asked = wants.read(size)
        while asked:
            answer = answers[asked[:32]]
            stream.sendall(answer)
            if play == "half" and not answer.endswith(END):
                stream.shutdown(socket.SHUT_RDWR)
            asked = asked[36 + 16 * int.from_bytes(asked[32:36], "little"):]


def serve(method: str, sockets: list[socket.socket]) -> None:
    play = Path(sys.argv[4]).read_text().strip()
    answer: dict[str, Any] = {"error": {"code": "unsupported", "message": "not played"}}
    try:
        sockets[0].recv(1 << 17)
        if method == "mirror.fetch" and play == "lacks_other":
            answer = {"error": {"code": "not_found", "message": "there is no such image"}}
        elif method == "mirror.find":
            answer = {"result": {"gone": False}}
        elif method == "mirror.fetch":
            give(sockets[1], play)
            answer = {"result": {"epoch": epoch + (play == "old_lease")}}
        sockets[0].send(b"l" + json.dumps(answer).encode())
    except OSError:
        pass  # The owner has hung up on it.
    for each in sockets:
        each.close()


def main() -> None:
    global epoch
    control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    counters = os.memfd_create("traffic")
    # Two counts of bytes, and a pulse that never grows old.
    os.write(counters, bytes(16) + (1 << 62).to_bytes(8, sys.byteorder))
    join = {"type": "join", "urls": [sys.argv[2]], "name": sys.argv[3], "holder": "hostile"}
    socket.send_fds(control, [json.dumps(join).encode()], [counters])
    control.send(json.dumps({"type": "advert", "urgent": True, "advert": {"worker": True}}).encode())
    subprocess.Popen([sys.argv[1]], stdin=theirs.fileno())
    theirs.close()
    while (received := socket.recv_fds(control, 1 << 17, 2))[0]:
        message = json.loads(received[0])
        if message["type"] == "state":
            epoch = message.get("epoch", 0)
        elif message["type"] == "call":
            sockets = [socket.socket(fileno=fd) for fd in received[1]]
            threading.Thread(target=serve, args=(message["method"], sockets), daemon=True).start()


main()
