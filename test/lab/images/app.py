#!/usr/bin/env python3
"""Stands in for an application: it serves only if its settings reach the database."""
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


# Not HTTPServer, which looks up its own name before it listens.
class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True


# Process 1 ignores SIGTERM unless it has a handler, and the pod would then linger.
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))

os.environ.setdefault("PGCONNECT_TIMEOUT", "10")
dsn = os.environ.get("TERDUT_DB_DSN")
if subprocess.call(["psql", "-w", "-c", "select 1", *(["-d", dsn] if dsn else [])]) != 0:
    sys.exit(1)

for port in (3000, 8080):
    threading.Thread(target=Server(("", port), Handler).serve_forever).start()
signal.pause()
