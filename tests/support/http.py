"""An HTTP server on loopback that records requests and gets its responses from a callback."""

import json
import threading
from collections.abc import Iterable
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class RecordedRequest:
    """A recorded HTTP request."""

    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    client_port: int

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """The body is bytes, text, a dict (sent as JSON) or an iterator of chunks."""

    body: bytes | str | dict | Iterable = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class RecordingRequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle_request(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = RecordedRequest(self.command, url.path, query, self.headers, body, self.client_address[1])
        self.server.received.append(request)
        with suppress(ConnectionError):
            self.write_response(self.server.respond(request))

    def write_response(self, response):
        body, headers = response.body, response.headers
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        self.send_response(response.status)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, [body] if isinstance(body, str | bytes) else body):
            data = chunk.encode() if isinstance(chunk, str) else chunk
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_DELETE = handle_request


class LoopbackServer(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def serve_http(respond):
    """Yield a server with `.url` and `.received`, its requests. `respond` maps a request to a Response."""
    with LoopbackServer(("127.0.0.1", 0), RecordingRequestHandler) as server:
        server.respond, server.received = respond, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
