"""A file server on loopback that keeps a log, and can be slow or faulty."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: Mapping[str, str]


@dataclass
class Reply:
    status: int
    headers: dict[str, Any] = field(default_factory=dict)
    body: bytes = b""
    # The body may instead be a range of a file, of which only a share is sent.
    file: Path | None = None
    span: range = range(0)
    share: float = 1


def send_file(path: Path, request: Request) -> Reply:
    if not path.is_file():
        return Reply(404)
    size, tag = path.stat().st_size, f'"{path.stat().st_mtime_ns:x}"'
    if request.headers.get("If-Match", tag) != tag:
        return Reply(412)
    asked = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))
    if not asked:
        return Reply(200, {"ETag": tag}, file=path, span=range(size))
    span = range(int(asked[1]), min(int(asked[2]) + 1, size))
    if not span:
        return Reply(416)
    headers = {"ETag": tag, "Content-Range": f"bytes {span[0]}-{span[-1]}/{size}"}
    return Reply(206, headers, file=path, span=span)


class Server(ThreadingHTTPServer):
    """Serves a folder while it is entered. Replace `answer` to change what it does."""

    request_queue_size = 128

    def __init__(self, root: Path, latency: float = 0, bytes_per_second: float = float("inf")) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.latency, self.bytes_per_second = root, latency, bytes_per_second
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer: Callable[[Request], Reply] = self.from_folder
        self.requests: list[Request] = []
        self.sent: list[int] = []

    def from_folder(self, request: Request) -> Reply:
        return send_file(self.root / request.path.lstrip("/"), request)

    def __enter__(self) -> "Server":
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        target = urlsplit(self.path)
        request = Request(self.command, unquote(target.path), target.query, dict(self.headers))
        self.server.requests.append(request)
        reply = self.server.answer(request)
        time.sleep(self.server.latency)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body) + len(reply.span), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body)
            if reply.file:
                self.send_span(reply.file, reply.span[: int(len(reply.span) * reply.share)])
        self.close_connection = reply.share < 1

    do_HEAD = do_GET

    def send_span(self, path: Path, span: range) -> None:
        piece, start = 256 << 10, time.perf_counter()
        with path.open("rb") as file:
            for done in range(0, len(span), piece):
                size = min(piece, len(span) - done)
                time.sleep(max(start + (done + size) / self.server.bytes_per_second - time.perf_counter(), 0))
                self.server.sent.append(size)
                self.connection.sendfile(file, span[done], size)

    def log_message(self, *_: Any) -> None:
        pass
