"""false_server.py DIRECTORY: stands where an ephrun server should, and misbehaves as the first part of the path says.

It writes its port to DIRECTORY/port and each request to DIRECTORY/requests, and ends with its standard input.
"""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DIRECTORY = Path(sys.argv[1])
ANSWERS: dict[str, tuple[int, bytes]] = {
    "redirect": (307, b""),
    "page": (200, b"<html>welcome</html>"),
    "gateway": (502, b"bad gateway"),
    "escapes": (409, b'{"error": {"code": "conflict", "message": "\\u001b[2Jgone"}}'),
    "channel": (200, b'{"channel": "../../followed"}\n'),
    "numbers": (200, b'{"commands": [{"argv": [4660]}], "check": {"commands": [4660]}}'),
    "empty": (200, b"{}\n"),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        with open(DIRECTORY / "requests", "ab") as log:
            log.write(self.path.encode() + b" " + sent + b"\n")
        status, body = ANSWERS[self.path.split("/")[1]]
        self.send_response(status)
        self.send_header("Location", "/page/followed")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
(DIRECTORY / "port").write_text(str(server.server_port))
sys.stdin.read()
