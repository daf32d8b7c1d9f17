"""Clients that stall, crowd in or send what they should not: rude.py SCENE URL TOKEN [ARGUMENT...]"""

import json
import select
import socket
import sys
import time
from typing import Callable, Optional
from urllib.parse import urlsplit

SCENE, URL, TOKEN, *ARGUMENTS = sys.argv[1:]
PORT = urlsplit(URL).port
# It only ends a scene that has failed.
PATIENCE = 60


def connect(sent: bytes = b"", window: int = 0) -> socket.socket:
    client = socket.socket()
    client.settimeout(PATIENCE)
    if window:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
    client.connect(("127.0.0.1", PORT))
    client.sendall(sent)
    return client


def head(line: str, *headers: str, token: Optional[str] = TOKEN) -> bytes:
    bearer = [f"Authorization: Bearer {token}"] if token else []
    return "\r\n".join([f"{line} HTTP/1.1", "Host: localhost", *bearer, *headers, "", ""]).encode()


def answer_of(client: socket.socket) -> tuple[int, bytes]:
    with client.makefile("rb") as stream:
        status = int(stream.readline().split()[1])
        length = -1
        while (line := stream.readline().strip().lower()):
            if line.startswith(b"content-length:"):
                length = int(line.split()[1])
        return status, stream.read(length)


def status_of(request: bytes) -> int:
    with connect(request) as client:
        return answer_of(client)[0]


def is_served(token: str = TOKEN) -> bool:
    return status_of(head("GET /api/v1/health", token=token)) == 200


def has_ended(client: socket.socket) -> bool:
    """Without reading, so that a client that does not read stays one."""
    poller = select.poll()
    poller.register(client, select.POLLRDHUP)
    return bool(poller.poll(0))


def eventually(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"never true: {what}"
        time.sleep(0.05)


def figure(sample: str, token: str = TOKEN) -> int:
    with connect(head("GET /metrics", token=token)) as client:
        lines = answer_of(client)[1].decode().splitlines()
    return next(int(line.split()[-1]) for line in lines if line.startswith(sample + " "))


def waiter(token: str) -> socket.socket:
    return connect(head(f"GET /api/v1/events?sandbox_id={ARGUMENTS[0]}&name=never&wait_ms=600000", token=token))


def malformed() -> None:
    post = "POST /api/v1/health"
    for wanted, request in [
        (431, head("GET /api/v1/health", "X: " + "x" * 20000)),
        (431, head("GET /api/v1/health", *["X: " + "x" * 1000] * 500)),
        (414, head("GET /" + "x" * 100000)),
        (400, head("GET /api/v1/health", "Host: localhost")),
        (400, head(post, "Content-Length: 2", "Content-Length: 3") + b"{} "),
        (400, head(post, "Content-Length: 2", "Transfer-Encoding: chunked") + b"2\r\n{}\r\n0\r\n\r\n"),
        (403, b"GET /api/v1/health HTTP/1.0\r\n\r\n"),
        # The refusal comes before the body, and reaches a client that sends all of it first.
        (413, head(post, "Content-Length: 1000000000000")),
        (413, head(post, "Content-Length: 20000000") + bytes(20000000)),
        (401, head(post, "Content-Length: 4000000", token=None) + bytes(4000000)),
        (200, head(post, "Transfer-Encoding: chunked") + b"1\r\n{\r\n1\r\n}\r\n0\r\n\r\n"),
    ]:
        assert (got := status_of(request)) == wanted, f"{got} for {request[:200]!r}"
    with connect(head(post, "Transfer-Encoding: chunked")) as endless:
        try:
            for _ in range(500):
                endless.sendall(b"100000\r\n" + bytes(0x100000) + b"\r\n")
            raise AssertionError("a body without end is read without end")
        except ConnectionError:
            pass
    with connect() as kept:
        for token, wanted in (TOKEN, 200), ("wrong", 401), (TOKEN, 200):
            kept.sendall(head("GET /api/v1/health", token=token))
            assert answer_of(kept)[0] == wanted


def stallers() -> dict[str, socket.socket]:
    big = json.dumps({"sandbox_id": ARGUMENTS[0], "path": "numbers.txt"}).encode()
    return {
        "silent": connect(),
        "head": connect(b"GET /api/v1/health HTTP/1.1\r\nX: "),
        "body": connect(head("POST /api/v1/file.read", "Content-Length: 100000") + big),
        # More than the kernel's buffers take.
        "deaf": connect(head("GET /api/openapi.json") * 60, window=4096),
    }


def crowd() -> None:
    """For a server of 8 connections, two more tokens, and the URL of an upload."""
    second, third, upload = ARGUMENTS[1:]
    stalled = stallers()
    assert is_served() and not any(has_ended(client) for client in stalled.values())
    for client in stalled.values():
        client.close()
    eventually(lambda: figure("ephrun_http_connections") == 1, "those that left are forgotten")

    uploads = []
    for _ in range(10):
        uploads.append(connect(head(f"PUT {upload.removeprefix(URL)}", "Content-Length: 9", "Expect: 100-continue",
                                    token=None)))
        assert uploads[-1].recv(100).startswith(b"HTTP/1.1 100")
    assert is_served() and not any(map(has_ended, uploads[:2]))
    for client in uploads:
        client.close()
    eventually(lambda: figure("ephrun_http_connections") == 1, "the uploads are forgotten")

    waiting = [waiter(second) for _ in range(4)]
    eventually(lambda: figure("ephrun_http_requests") == 5, "four wait")
    assert status_of(head("GET /api/v1/health", token=second)) == 429
    with connect(head("GET /api/v1/health")) as known:
        assert answer_of(known)[0] == 200
        strangers = [connect(b"GET / HTTP/1.1\r\n" * (number % 2)) for number in range(100)]
        assert is_served()
        eventually(lambda: sum(map(has_ended, strangers)) >= 97, "strangers have made way")
        assert not any(map(has_ended, [known, *waiting]))
    for client in strangers:
        client.close()

    # With no stranger left to drop, one more is refused.
    for count in range(3):
        waiting.append(waiter(third))
        eventually(lambda: figure("ephrun_http_requests") == 6 + count, "one more waits")
    last = connect(head("POST /api/v1/health", "Content-Length: 2", "Expect: 100-continue"))
    assert (got := last.recv(100)).startswith(b"HTTP/1.1 100"), got
    with connect(head("GET /api/v1/health")) as refused:
        status, body = answer_of(refused)
    assert (status, json.loads(body)["error"]["code"]) == (503, "unavailable")
    last.sendall(b"{}")
    assert answer_of(last)[0] == 200

    # A client that leaves takes its call with it, and so does a token.
    for client in waiting[:4]:
        client.close()
    eventually(lambda: is_served(second), "its share is free")
    assert status_of(head("POST /api/v1/token.rm?names=third")) == 200
    assert [answer_of(client)[0] for client in waiting[4:]] == [401] * 3

    def requests_waiting() -> int:
        with connect(head("GET /api/v1/daemon")) as client:
            return int(json.loads(answer_of(client)[1])["requests_waiting"])

    eventually(lambda: requests_waiting() == 0, "the supervisor waits for nobody")


def stall() -> None:
    """For a server with a short timeout, which on a busy machine may drop the innocent too."""
    def patiently(sample: str) -> int:
        try:
            return figure(sample)
        except (ConnectionError, IndexError):
            return -1

    stalled = stallers()

    def trickle() -> bool:
        for name in "head", "body":
            try:
                stalled[name].send(b" ")
            except ConnectionError:
                pass
        return all(has_ended(stalled[name]) for name in ("silent", "head", "body"))

    eventually(trickle, "those that trickle are dropped")
    eventually(lambda: patiently("ephrun_http_connections") == 1, "the one that does not read is dropped")
    eventually(lambda: patiently('ephrun_http_dropped_total{reason="stalled"}') >= 4, "they are counted")


def handshake() -> None:
    """The start of a TLS record, and then a byte at a time."""
    with connect(b"\x16\x03\x01\x3f\xff") as client:
        def trickle() -> bool:
            try:
                client.send(b"\x01")
            except ConnectionError:
                return True
            return has_ended(client)

        eventually(trickle, "it is dropped")


if __name__ == "__main__":
    {scene.__name__: scene for scene in (malformed, crowd, stall, handshake)}[SCENE]()
