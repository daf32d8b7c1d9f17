"""share_wire.py SCENARIO: speaks to the router as an edge proxy does, for sharing.cases.

The shares `a` and `b` lead to share_server.py in two sessions, and `idle` to a port with no server.
"""
import hashlib
import http.client
import json
import mmap
import resource
import select
import socket
import subprocess
import sys
import urllib.parse

PATIENCE_SECONDS = 200


class Wire:
    """One connection. It is also the socket and the file of http.client, which would close the real ones."""

    def __init__(self) -> None:
        self.socket = socket.create_connection(("127.0.0.1", 7412), timeout=PATIENCE_SECONDS)
        self.file = self.socket.makefile("rb")

    def makefile(self, _mode: str) -> "Wire":
        return self

    def close(self) -> None:
        pass

    def __getattr__(self, name: str) -> object:
        return getattr(self.file, name)

    def send(self, data: bytes) -> "Wire":
        self.socket.sendall(data)
        return self

    def answer(self, method: str = "GET") -> http.client.HTTPResponse:
        answer = http.client.HTTPResponse(self, method=method)  # type: ignore[arg-type]
        answer.begin()
        return answer

    def text(self) -> str:
        return self.answer().read().decode()

    def has_ended(self) -> bool:
        try:
            return self.file.read() == b""
        except ConnectionResetError:
            return True

    def hang_up(self) -> None:
        self.file.close()
        self.socket.close()


def head(name: str, path: str = "/", *fields: str, method: str = "GET") -> bytes:
    return "\r\n".join([f"{method} {path} HTTP/1.1", f"Host: {name}.share.test", *fields, "", ""]).encode()


def raw(answer: str, *fields: str) -> bytes:
    return head("a", "/raw?" + urllib.parse.quote(answer), *fields)


def refused(status: int, request: bytes) -> None:
    """What follows it on the connection is not served, and the page tells nothing."""
    wire = Wire().send(request + head("b"))
    answer = wire.answer()
    page = answer.read().decode()
    assert answer.status == status, (request[:200], answer.status, page)
    assert not any(word in page for word in ("share.test", "3000", "ephrun", "session")), page
    assert wire.has_ended()


UPGRADE = ("Connection: keep-alive, Upgrade", "Upgrade: WebSocket")
CHUNKED = "Transfer-Encoding: chunked"


def tunnel(name: str, *fields: str) -> tuple[Wire, dict[str, str]]:
    wire = Wire().send(head(name, "/socket", *UPGRADE, *fields))
    assert wire.answer().status == 101
    return wire, json.loads(wire.file.readline())


def held(name: str) -> Wire:
    wire = Wire().send(head(name, "/hold"))
    assert wire.answer().read(5) == b"held\n" and wire.file.read(2) == b"\r\n"
    return wire


def routing() -> None:
    wire = Wire()
    assert [wire.send(head(name)).text() for name in "abaB"] == ["first", "second", "first", "second"]
    wire.send(head("b") + head("a", method="HEAD") + head("a"))
    assert (wire.text(), wire.answer("HEAD").read(), wire.text()) == ("second", b"", "first")

    # A request within a body, after an upgrade that was not agreed to, and an answer after an answer.
    inner = head("b")
    wire.send(head("a", "/", f"Content-Length: {len(inner)}", method="POST") + inner + head("a"))
    assert (wire.text(), wire.text()) == (hashlib.sha256(inner).hexdigest(), "first")
    wire.send(head("a", "/", *UPGRADE) + head("b"))
    assert (wire.text(), wire.text()) == ("first", "second")
    forged = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nforged"
    for first in ("200 OK\r\nContent-Length: 0\r\n\r\n", f"200 OK\n{CHUNKED}\n\n0\r\n\r\n",
                  f"204 None\r\nContent-Length: {len(forged)}\r\n\r\n", "304 Same\r\n\r\n"):
        wire.send(raw(f"HTTP/1.1 {first}{forged}") + head("b"))
        assert (wire.text(), wire.text()) == ("", "second"), first
    wire.send(head("a", "/early", f"Content-Length: {len(inner)}", method="POST"))
    assert wire.text() == "early" and wire.send(inner).has_ended()
    assert Wire().send(raw("HTTP/1.0 200 OK\r\n\r\nto the end") + head("b")).text() == "to the end"
    wire = Wire().send(raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nshort") + head("b"))
    assert wire.file.read().endswith(b"\r\n\r\nshort")
    assert Wire().send(b"GET / HTTP/1.0\r\nHost: b.share.test.:8443\r\n\r\n").text() == "second"

    for fields in (["Host: b.share.test"], ["Content-Length: 0", CHUNKED], ["Content-Length: 1", "Content-Length: 1"],
                   ["Content-Length: -1"], ["Content-Length: 1, 1"], ["Transfer-Encoding: gzip, chunked"],
                   ["Content-Length : 0"], ["X: y", " folded"], ["X: y\nContent-Length: 0"], ["X: \0"]):
        refused(400, head("a", "/", *fields))
    refused(400, head("a", "http://b.share.test/"))
    refused(400, head("a", "/", method="CONNECT"))
    refused(400, b"GET / HTTP/1.1\r\n\r\n")
    for chunks in (b"1\nx\r\n0\r\n\r\n", b"1;a\nx\r\nx\r\n0\r\n\r\n", b"0\r\n" + head("b")):
        refused(400, head("a", "/", CHUNKED, method="POST") + chunks)
    refused(404, head("c"))
    refused(404, head("a.b"))
    refused(404, b"GET / HTTP/1.1\r\nHost: a.other.test\r\n\r\n")
    refused(431, head("a", "/", "X: " + "x" * 40_000))
    refused(502, head("idle"))
    for answer in ("", "SSH-2.0\r\n\r\n", "HTTP/1.1 101 Unasked\r\n\r\n", "HTTP/1.1 2000\r\n\r\n",
                   f"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n{CHUNKED}\r\n\r\n"):
        refused(502, raw(answer))


def fields() -> None:
    lies = ("X-Forwarded-Host: evil.test", "X_Forwarded_Proto: gopher", "Forwarded: for=192.0.2.9")
    told = json.loads(Wire().send(head("a", "/headers", "X-Forwarded-For: 198.51.100.7", "Cookie: a=b", *lies,
                                       "Origin: https://a.share.test", "TE: gzip, trailers")).text())
    assert told == {"host": "localhost:3000", "cookie": "a=b", "origin": "https://a.share.test", "connection": "close",
                    "x-forwarded-for": "198.51.100.7", "x-forwarded-host": "a.share.test", "x-forwarded-port": "443",
                    "x-forwarded-proto": "https", "te": "trailers"}, told
    assert json.loads(Wire().send(head("b", "/headers")).text())["host"] == "b.share.test"
    assert tunnel("a", "Origin: https://a.share.test")[1]["origin"] == "http://localhost:3000"
    assert tunnel("a", "Origin: https://b.share.test")[1]["origin"] == "https://b.share.test"
    for given, wanted in (("http://localhost:3000/x", "https://a.share.test/x"), ("http://localhost:30001/",) * 2):
        answer = Wire().send(raw(f"HTTP/1.1 302 Found\r\nLocation: {given}\r\n\r\n")).answer()
        assert (answer.headers["Location"], answer.headers["Referrer-Policy"]) == (wanted, "same-origin")


def streams() -> None:
    wire = Wire().send(head("a", "/echo", CHUNKED, "Expect: 100-continue", method="POST"))
    assert wire.file.readline().startswith(b"HTTP/1.1 100 ") and wire.file.readline() == b"\r\n"
    answer = wire.answer()
    for word in (b"one", b"two"):
        wire.send(b"3\r\n%s\r\n" % word)
        assert answer.read(3) == word
    chunks = '2;a="b"\r\nhi\r\n0\r\nServer-Timing: db;dur=5\r\n\r\n'
    wire = Wire().send(raw(f"HTTP/1.1 200 OK\r\nTrailer: Server-Timing\r\n{CHUNKED}\r\n\r\n{chunks}more") + head("b"))
    assert wire.answer().headers["Trailer"] == "Server-Timing" and wire.file.read(len(chunks)) == chunks.encode()
    assert wire.text() == "second"
    wire.send(head("a", "/", CHUNKED, method="POST") + chunks.encode() + head("b"))
    assert (wire.text(), wire.text()) == (hashlib.sha256(b"hiServer-Timing: db;dur=5\r\n").hexdigest(), "second")
    body = bytes(range(256)) * 20_000
    wire = Wire().send(head("a", "/", f"Content-Length: {len(body)}", method="POST") + body)
    assert wire.text() == hashlib.sha256(body).hexdigest()
    assert len(wire.send(head("a", "/large")).text()) == 8_000_000
    assert tunnel("a")[0].send(b"ping\n").file.readline() == b"PING\n"


def ends() -> None:
    """The command that follows the scenario's name ends `a`, at once or by its time, and leaves `b` alone."""
    victims, bystander = [tunnel("a")[0], held("a")], tunnel("b")[0]
    subprocess.run(sys.argv[2:], check=True)
    assert all(wire.has_ended() for wire in victims)
    assert bystander.send(b"on\n").file.readline() == b"ON\n"


def lasts() -> None:
    """A tunnel outlasts the command that follows."""
    wire = tunnel("a")[0]
    subprocess.run(sys.argv[2:], check=True)
    assert wire.send(b"on\n").file.readline() == b"ON\n"


def skip(seconds: int) -> None:
    """Moves the router's clock on, by the file of share_clock.c. The requests show that others are served meanwhile."""
    assert Wire().send(head("a")).text() == "first"
    with open(sys.argv[2], "r+b") as file, mmap.mmap(file.fileno(), 0) as clock, memoryview(clock).cast("i") as skipped:
        skipped[0] += seconds
    assert Wire().send(head("a")).text() == "first"


def begun(path: str, length: int) -> Wire:
    """A request that has reached its server."""
    wire = Wire().send(head("a", path, f"Content-Length: {length}", "Expect: 100-continue", method="POST"))
    assert wire.file.readline().startswith(b"HTTP/1.1 100 ") and wire.file.readline() == b"\r\n"
    return wire


def stalls() -> None:
    """Each side stops at each step, and is given up after the time that the manual states."""
    idle, quiet, unanswered = Wire(), tunnel("a")[0], begun("/silent", 0)
    in_body, in_head = begun("/", 9).send(b"x"), Wire().send(head("a")[:-2])
    for seconds, wire in (10, in_head), (50, in_body):
        skip(seconds)
        assert wire.answer().status == 408
    skip(240)
    assert idle.has_ended() and unanswered.answer().status == 504

    # Its minute begins once the buffers are full, which nothing shows.
    deaf = Wire().send(head("a", "/endless"))
    assert deaf.answer().status == 200
    poller = select.poll()
    poller.register(deaf.socket, select.POLLERR)
    for attempt in range(10):
        if poller.poll(100 << attempt):
            break
        skip(60)
    assert poller.poll(PATIENCE_SECONDS * 1000)
    assert quiet.send(b"on\n").file.readline() == b"ON\n"
    skip(3600)
    assert quiet.has_ended()


def limits() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    crowd = [held("a") for _ in range(512)]
    refused(503, head("a"))
    assert Wire().send(head("b")).text() == "second"

    # The router has room for 600, so silent connections push out one another, and then those of the largest share.
    bystander = tunnel("b")[0]
    silent = [Wire() for _ in range(300)]
    assert Wire().send(head("b")).text() == "second"
    assert silent[0].has_ended() and crowd[0].has_ended()
    assert bystander.send(b"on\n").file.readline() == b"ON\n"
    for wire in crowd + silent:
        wire.hang_up()


SCENARIOS = (routing, fields, streams, ends, lasts, stalls, limits)
next(scenario for scenario in SCENARIOS if scenario.__name__ == sys.argv[1])()
