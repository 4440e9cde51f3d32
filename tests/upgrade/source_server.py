"""The web server that the stored sources fetch from: an API of marks, and a CSV file of books."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "the-secret-of-the-source"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] != f"Bearer {SECRET}":
            self.send_error(401)
            return
        self.server.requests.append(self.path)
        body = self.server.books if self.path == "/books.csv" else json.dumps(self.server.marks)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def source_server():
    """It ignores the cursor and gives every record, so only a source's checkpoint keeps it from repeating them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests = []
        server.marks = [{"id": 1, "mark": 61}, {"id": 2, "mark": 72}]
        server.books = "title,copies\nAtlas,4\nGrammar,9\n"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server
        finally:
            server.shutdown()
