"""
Receives webhooks on loopback: webhook_receiver.py DIRECTORY [CERTIFICATE KEY]. It writes its port to DIRECTORY/port.

A request for /NAME is verified with DIRECTORY/NAME.secret, and logged as a line of DIRECTORY/NAME.got. It is answered
as DIRECTORY/NAME.mode says at that moment: "STATUS [HEADER:VALUE]", hang, endless, babble, or "refuse TYPE". Without
that file it is 204.
"""

import base64
import hashlib
import hmac
import json
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

DIRECTORY = Path(sys.argv[1])


def read(name: str, default: str) -> str:
    try:
        return (DIRECTORY / name).read_text().strip() or default
    except FileNotFoundError:
        return default


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def is_signed(self, secret: str, body: bytes) -> bool:
        content = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
        mac = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), content, hashlib.sha256)
        fresh = abs(time.time() - int(self.headers["webhook-timestamp"])) < 300
        return fresh and f"v1,{base64.b64encode(mac).decode()}" in self.headers["webhook-signature"].split()

    def answer(self, mode: str, argument: str) -> None:
        if mode == "hang":
            self.rfile.read()
        elif mode == "endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
            while True:
                self.wfile.write(b"x" * 65536)
        elif mode == "babble":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n")
            while True:
                self.wfile.write(b"X-More: " + b"x" * 1000 + b"\r\n")
        else:
            self.send_response(int(mode))
            if argument:
                self.send_header(*argument.split(":", 1))
            self.send_header("Content-Length", "0")
            self.end_headers()

    def do_POST(self) -> None:
        name = self.path.rpartition("/")[2]
        body = self.rfile.read(int(self.headers["Content-Length"]))
        message = json.loads(body)
        mode, _, argument = read(f"{name}.mode", "204").partition(" ")
        if mode == "refuse":
            mode, argument = "500" if message["type"] == argument else "204", ""
        record = {"id": self.headers["webhook-id"], "signed": self.is_signed(read(f"{name}.secret", ""), body),
                  "mode": mode, "path": self.path, "content_type": self.headers["Content-Type"], "body": message}
        with open(DIRECTORY / f"{name}.got", "a") as log:
            log.write(json.dumps(record) + "\n")
        try:
            self.answer(mode, argument)
        except OSError:
            self.close_connection = True

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
    if sys.argv[2:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[2], sys.argv[3])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    (DIRECTORY / "port").write_text(str(server.server_port))
    server.serve_forever()


if __name__ == "__main__":
    main()
