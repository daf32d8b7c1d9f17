"""Clients in numbers. `crowd.py KIND COUNT` opens that many connections, prints "ready", and holds them until it ends.

Those of the kind `idle` send nothing, `unfinished` most of the largest request, and `deaf` the line that is on stdin,
whose answer they do not read.
"""

import os
import resource
import select
import signal
import socket
import sys
from contextlib import suppress


def connect(data: bytes) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(os.environ["EPHRUN_HOME"] + "/ephrun.sock")
    with suppress(ConnectionError):
        connection.sendall(data)
    return connection


def main() -> None:
    kind, count = sys.argv[1], int(sys.argv[2])
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    data = sys.stdin.buffer.read() if kind == "deaf" else {"idle": b"", "unfinished": b"x" * 4_000_000}[kind]
    held = []
    for _ in range(count):
        held.append(connect(data))
        if kind == "deaf":
            select.select(held[-1:], [], [])
    if kind == "unfinished":
        print(held[0].makefile().readline(), end="")
    print("ready", flush=True)
    signal.pause()


if __name__ == "__main__":
    main()
