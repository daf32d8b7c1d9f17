"""Stands in for a program of another version, and speaks only what every version must. So its numbers never change.

    other_version.py init DIRECTORY        a session's init, which refuses each supervisor's version
    other_version.py ask-init DIRECTORY    a supervisor of a later version; prints the error's code and init's pid
    other_version.py ask-gateway DIRECTORY the same, with a request that no gateway knows
"""

import fcntl
import os
import socket
import struct
import sys

MESSAGE_FAILED = 2
REQUEST_RESUME = 17
ERROR_UNSUPPORTED = 7
UNKNOWN = 9999


def string(text: bytes) -> bytes:
    return struct.pack("I", len(text)) + text + b"\0"


def be_init(channel: socket.socket) -> None:
    fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX)
    if os.path.exists("socket"):
        os.unlink("socket")
    channel.bind("socket")
    channel.listen()
    print("ready", flush=True)
    while True:
        with channel.accept()[0] as caller:
            request = caller.recv(4096)
            if request:
                kind, serial = struct.unpack_from("II", request)
                assert kind == REQUEST_RESUME
                head = struct.pack("5I", MESSAGE_FAILED, serial, 0, ERROR_UNSUPPORTED, 0)
                caller.send(head + string(b"another version") + string(b""))


def ask(channel: socket.socket, name: str, request: bytes, code_offset: int) -> None:
    channel.connect(name)
    channel.send(request)
    code, = struct.unpack_from("I", channel.recv(4096), code_offset)
    pid, _, _ = struct.unpack("3i", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    print(code, pid)


def main(role: str, directory: str) -> None:
    os.chdir(directory)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as channel:
        if role == "init":
            be_init(channel)
        elif role == "ask-init":
            ask(channel, "socket", struct.pack("4I", REQUEST_RESUME, 1, 0, UNKNOWN), 12)
        else:
            ask(channel, "gateway", struct.pack("I", UNKNOWN), 4)


if __name__ == "__main__":
    main(*sys.argv[1:])
