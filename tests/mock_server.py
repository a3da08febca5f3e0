"""What the tests' mock HTTP servers are built from."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def serve_in_background(server):
    # A short interval lets `shutdown` return soon.
    options = {"poll_interval": 0.05}
    threading.Thread(target=server.serve_forever, kwargs=options, daemon=True).start()


class LoopbackServer(ThreadingHTTPServer):
    """Serves on a free port until its `with` block ends."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        serve_in_background(self)

    def handle_error(self, *_):
        """A client that gives up is no failure of the mock."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def read_body(self):
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def reply(self, body, status=200, headers=None):
        self.send_response(status)
        defaults = {"content-type": "application/json", "content-length": len(body)}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
