"""A forge on localhost: the real `git http-backend` for DIRECTORY/OWNER/NAME.git, and a scripted API.

It demands the token in DIRECTORY/token, but of repositories named `*public*`. It writes its port to DIRECTORY/port, and
each request to DIRECTORY/requests. The repository `moved` redirects. With DIRECTORY/cert.pem, it speaks TLS.
"""

import base64
import json
import os
import shutil
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator

ROOT = Path(sys.argv[1])


class Forge(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: Any) -> None:
        pass

    def body(self) -> Iterator[bytes]:
        if self.headers["Transfer-Encoding"] != "chunked":
            yield self.rfile.read(int(self.headers["Content-Length"] or 0))
            return
        while size := int(self.rfile.readline() or b"0", 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def reply(self, status: int, answer: object, location: str = "") -> None:
        text = json.dumps(answer).encode()
        self.send_response(status)
        if status == 401 and not self.headers["Authorization"]:
            self.send_header("WWW-Authenticate", 'Basic realm="forge"')
        if location:
            self.send_header("Location", location)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def has_token(self) -> bool:
        scheme, _, given = (self.headers["Authorization"] or "").partition(" ")
        if scheme == "Basic":
            given = base64.b64decode(given).decode().partition(":")[2]
        return given == (ROOT / "token").read_text()

    def serve_git(self) -> None:
        path, _, query = self.path.partition("?")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(ROOT),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
        }
        pipe = subprocess.PIPE
        with subprocess.Popen(["git", "http-backend"], env=variables, stdin=pipe, stdout=pipe) as git:
            assert git.stdin and git.stdout
            git.stdin.writelines(self.body())
            git.stdin.close()
            head = dict(line.decode().strip().split(": ", 1) for line in iter(git.stdout.readline, b"\r\n"))
            self.send_response(int(head.pop("Status", "200")[:3]))
            for name, value in {**head, "Connection": "close"}.items():
                self.send_header(name, value)
            self.end_headers()
            shutil.copyfileobj(git.stdout, self.wfile)

    def serve(self) -> None:
        allowed = self.has_token() or "public" in self.path
        is_git = allowed and not self.path.startswith("/api/") and "/moved" not in self.path
        body = "" if is_git else b"".join(self.body()).decode(errors="replace")
        headers = {name.lower(): value for name, value in self.headers.items()}
        with open(ROOT / "requests", "a") as log:
            print(json.dumps({"method": self.command, "path": self.path, "headers": headers, "body": body}), file=log)
        if is_git:
            self.serve_git()
        elif not allowed:
            self.reply(401, {"message": "Bad credentials"})
        elif "/moved" in self.path:
            self.reply(307, {}, self.path.replace("/moved", "/shop"))
        elif self.command != "GET":
            self.reply(201, {"number": 8})
        elif "/issues/" in self.path:
            self.reply(200, {"title": "Say three", "body": f"You showed {self.headers['Authorization']}"})
        else:
            self.reply(200, {"default_branch": "main", "temp_clone_token": "t", "parent": {"runners_token": "t"}})

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve


server = ThreadingHTTPServer(("127.0.0.1", 0), Forge)
if (ROOT / "cert.pem").exists():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ROOT / "cert.pem", ROOT / "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
(ROOT / "port").write_text(str(server.server_port))
server.serve_forever()
