"""A webhook on loopback, whose answers a test can choose."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


class Webhook(list):
    """The bodies that it has taken."""

    def __init__(self):
        self.url, self.requests = "", 0
        self.refusals = []
        """The status and headers of its next answers. When they run out, it takes what comes."""

    def kinds(self):
        return [each["kind"] for each in self]


@contextmanager
def running_webhook():
    webhook = Webhook()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            webhook.requests += 1
            status, headers = webhook.refusals.pop(0) if webhook.refusals else (204, {})
            if status == 204:
                webhook.append(body)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        def log_message(self, *_):
            """The URL is a secret, and tests look for it in the pipeline's output."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        webhook.url = f"http://127.0.0.1:{server.server_port}/hooks/hunter2"
        try:
            yield webhook
        finally:
            server.shutdown()
