"""share_server.py PORT NAME: a server for sharing.cases, which tells what it was sent and misbehaves on request."""
import hashlib
import json
import socketserver
import sys
import urllib.parse
from http.server import BaseHTTPRequestHandler
from typing import Iterator


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass

    def answer(self, text: str) -> None:
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode())

    def pieces(self) -> Iterator[bytes]:
        if "Content-Length" in self.headers:
            yield self.rfile.read(int(self.headers["Content-Length"]))
            return
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            yield self.rfile.read(size + 2)[:-2]
        while (trailer := self.rfile.readline()).strip():
            yield trailer

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        told = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        if path == "/raw":
            self.wfile.write(urllib.parse.unquote_to_bytes(query))
            self.close_connection = True
        elif path == "/socket":
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
                             + json.dumps(told).encode() + b"\n")
            while not query and (line := self.rfile.readline()):
                self.wfile.write(line.upper())
            self.close_connection = True
        elif path == "/hold":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nheld\n\r\n")
            self.rfile.read(1)
        elif path == "/endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                self.wfile.write(b"x" * 65536)
        else:
            self.answer({"/headers": json.dumps(told), "/large": "x" * 8_000_000}.get(path, sys.argv[2]))

    do_HEAD = do_GET

    def do_POST(self) -> None:
        if self.path == "/early":
            self.answer("early")
        elif self.path == "/silent":
            self.rfile.read(1)
        elif self.path == "/echo":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            for piece in self.pieces():
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.answer(hashlib.sha256(b"".join(self.pieces())).hexdigest())


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def handle_error(self, *_: object) -> None:
        pass


Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
