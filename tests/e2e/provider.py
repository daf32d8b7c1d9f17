"""
provider.py DIRECTORY: providers of models, at http://127.0.0.1:PORT/NAME. The port is written to DIRECTORY/port.

DIRECTORY/NAME.mode says how NAME answers: a status and perhaps a Retry-After, or one of MODES. Each request is noted in
DIRECTORY/requests, and the last good answer is kept as DIRECTORY/sent. With DIRECTORY/key.pem, it speaks HTTPS.
"""

import http.server
import json
import ssl
import sys
import time
from pathlib import Path
from typing import Any

DIRECTORY = Path(sys.argv[1])
MODES = ("good", "plain", "mute", "break", "hang", "hold", "flood", "error", "steps", "long")


def events(path: str, name: str) -> list[Any]:
    """Each takes 100 tokens, of which 40 were cached, and gives 20. Its reasoning state is NAME-state."""
    state = f"{name}-state"
    if "/chat/" in path:
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": {"cached_tokens": 40}}
        return [{"choices": [{"delta": {"content": f"é from {name}".ljust(39)}}]}, {"choices": [], "usage": usage}]
    if "/responses" in path:
        usage = {"input_tokens": 100, "output_tokens": 20, "input_tokens_details": {"cached_tokens": 40}}
        return [{"response": {"id": f"{name}-id", "usage": None}}, {"item": {"encrypted_content": state}},
                {"response": {"id": f"{name}-id", "usage": usage}}]
    if "/messages" in path:
        return [{"message": {"usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}}},
                {"delta": {"signature": state}}, {"usage": {"output_tokens": 20}}]
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 15,
             "thoughtsTokenCount": 5}
    return [{"candidates": [{"content": {"parts": [{"text": "hi", "thoughtSignature": state}]}}]},
            {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}]


class Provider(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: Any) -> None:
        pass

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def refuse(self, status: int, retry_after: str) -> None:
        key = self.headers.get("x-api-key") or self.headers.get("authorization", "")
        in_body = retry_after == "in-body"
        self.send_response(status)
        for name, value in (("Retry-After", "" if in_body else retry_after), ("X-Request-Id", key),
                            ("Location", "/elsewhere/v1/messages")):
            if value:
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        parts = f'{{"error": "not for {key[:-5]}', f'{key[-5:]}"}}'
        for part in *(['{"error": {"details": [{"retryDelay": "599.5s"}]}}'] if in_body else parts), "":
            self.chunk(part.encode())

    def stream(self, name: str, mode: str) -> None:
        answer = events(self.path, name)
        if mode == "error":
            answer[1:] = [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]
        if mode == "steps":
            answer[-1]["usage"]["iterations"] = [{"input_tokens": 900, "output_tokens": 80},
                                                 {"input_tokens": 60, "output_tokens": 20}]
        if mode == "long":
            answer[-1] = {"image": "x" * 2**24, **answer[-1]}
        parts = [f"event: e\r\ndata: {json.dumps(event, ensure_ascii=False)}\r\n\r\n".encode() for event in answer]
        if mode == "plain":
            parts = [json.dumps(answer[-1]).encode()]
        (DIRECTORY / "sent").write_bytes(b"".join(parts))
        self.send_response(200)
        self.send_header("Content-Type", "application/json" if mode == "plain" else "text/event-stream")
        self.send_header("Set-Cookie", "account=1")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if mode != "mute":
            self.chunk(parts[0][:20])
            self.chunk(parts[0][20:])
        if mode == "hang":
            self.rfile.read(1)
            (DIRECTORY / "hung-up").touch()
        if mode in ("mute", "break", "hang"):
            self.close_connection = True
            return
        while mode == "hold" and not (DIRECTORY / "go").exists():
            time.sleep(0.02)
        for _ in range(512 if mode == "flood" else 0):
            self.chunk(b":" * 65535 + b"\n")
        for part in *parts[1:], b"":
            self.chunk(part)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        name = self.path.removeprefix("http://far.test").split("/")[1]
        script = DIRECTORY / f"{name}.mode"
        mode, _, retry_after = (script.read_text().strip() if script.exists() else "good").partition(" ")
        headers = {key.lower(): value for key, value in self.headers.items()}
        with (DIRECTORY / "requests").open("a") as log:
            log.write(json.dumps({"name": name, "mode": mode, "method": self.command, "path": self.path,
                                  "headers": headers, "body": body}) + "\n")
        if mode in MODES:
            self.stream(name, mode)
        else:
            self.refuse(int(mode), retry_after)

    do_GET = do_POST


with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
    if (DIRECTORY / "key.pem").exists():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(DIRECTORY / "cert.pem", DIRECTORY / "key.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    (DIRECTORY / "requests").touch()
    (DIRECTORY / "port").write_text(str(server.server_port))
    server.serve_forever()
