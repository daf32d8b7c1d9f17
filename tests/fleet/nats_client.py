"""Just enough of the NATS protocol to try the test's own server with one node's credentials.

nats_client.py [--as DIRECTORY] COMMAND ARG..., where DIRECTORY holds ca.pem, cert.pem and key.pem:

    may-publish SUBJECT...    prints those that the server allows
    may-subscribe SUBJECT...  the same
    request SUBJECT BODY [HEADER]
    tell SUBJECT REPLY BODY   sends the answer to REPLY
    ask NODE METHOD           opens a call as any node may, and prints its answer
"""

import socket
import ssl
import struct
import sys
from pathlib import Path
from typing import Optional

SERVER = ("10.77.0.1", 4222)
FRAME = struct.Struct("!4sIIQQQQ")
OPEN, DATA = 1, 2


class Client:
    def __init__(self, credentials: Optional[Path]) -> None:
        self.socket = socket.create_connection(SERVER, timeout=60)
        self.socket.makefile("rb").readline()
        self.name = credentials.parent.name if credentials else "test"
        if credentials:
            context = ssl.create_default_context(cafile=credentials / "ca.pem")
            context.load_cert_chain(credentials / "cert.pem", credentials / "key.pem")
            self.socket = context.wrap_socket(self.socket, server_hostname=SERVER[0])
        self.lines = self.socket.makefile("rb")
        if not self.allows(b'CONNECT {"verbose":false,"headers":true}\r\n'):
            sys.exit("refused")

    def allows(self, operation: bytes) -> bool:
        self.socket.sendall(operation + b"PING\r\n")
        allowed = True
        while (line := self.lines.readline()) not in (b"PONG\r\n", b""):
            allowed &= not line.startswith(b"-ERR")
        return allowed and bool(line)

    def receive(self) -> bytes:
        while not (line := self.lines.readline()).startswith((b"MSG", b"HMSG")):
            if not line or line.startswith(b"-ERR"):
                sys.exit(line.decode())
        return self.lines.read(int(line.split()[-1]) + 2)[:-2]

    def request(self, subject: str, body: str, header: str = "") -> str:
        inbox = f"ephrun.inbox.{self.name}.test"
        self.socket.sendall(subscription(inbox) + publication(subject, inbox, body.encode(), header))
        return self.receive().decode()

    def ask(self, node: str, method: str) -> str:
        channel = 2 * sum(method.encode())

        def send(kind: str, frame: int, payload: bytes) -> None:
            head = FRAME.pack(b"eph\1", frame, 1, channel, 0, 0, 0)
            self.socket.sendall(publication(f"ephrun.link.{node}.{self.name}.{kind}", "", head + payload))

        self.socket.sendall(subscription(f"ephrun.link.{self.name}.*.*"))
        send("ask", OPEN, b"\0" + method.encode())
        send("flow", DATA, b"l{}")
        while True:
            message = self.receive()
            if FRAME.unpack_from(message)[1:4] == (DATA, 0, channel):
                return message[FRAME.size + 1:].decode()


def subscription(subject: str) -> bytes:
    return f"SUB {subject} {abs(hash(subject))}\r\n".encode()


def publication(subject: str, reply: str = "", body: bytes = b"", header: str = "") -> bytes:
    if not header:
        return f"PUB {subject} {reply} {len(body)}\r\n".encode() + body + b"\r\n"
    head = f"NATS/1.0\r\n{header}\r\n\r\n".encode()
    return f"HPUB {subject} {reply} {len(head)} {len(head) + len(body)}\r\n".encode() + head + body + b"\r\n"


def main(words: list[str]) -> None:
    client = Client(Path(words[1]) if words[0] == "--as" else None)
    command, *arguments = words[2:] if words[0] == "--as" else words
    if command == "may-publish":
        print(*(subject for subject in arguments if client.allows(publication(subject))))
    elif command == "may-subscribe":
        print(*(subject for subject in arguments if client.allows(subscription(subject))))
    elif command == "request":
        print(client.request(*arguments))
    elif command == "tell":
        sys.exit(not client.allows(publication(arguments[0], arguments[1], arguments[2].encode())))
    else:
        print(client.ask(*arguments))


if __name__ == "__main__":
    main(sys.argv[1:])
