"""Real servers on this machine's loopback address, which a test makes slow or failing."""

import json
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """A body that is not bytes is sent as JSON. With no status, the connection is dropped."""

    status: int | None
    body: object = b""
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(self.body)
            self.number = len(server.bodies)
        reply = server.answer(self)
        reply = reply if isinstance(reply, Reply) else Reply(200, reply)
        if reply.status is None:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in (reply.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError):  # The client has stopped waiting.
            super().handle_error(*arguments)


@contextmanager
def serving(answer):
    """Serve `answer(request)`, where a request has a `body`, `headers`, `path` and `number`."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.bodies, server.lock = answer, [], threading.Lock()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
