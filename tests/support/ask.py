"""A scripted OpenAI-compatible endpoint on loopback, and its replies."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


def say(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}]}


def call(tool, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"type": "function", "function": {"name": tool, "arguments": text}}


def calls(*wanted, **fields):
    return say(None, "tool_calls", tool_calls=[item | {"id": f"c{n}"} for n, item in enumerate(wanted)], **fields)


def query(sql):
    return calls(call("query_sql", {"sql": sql}))


class Endpoint(ThreadingHTTPServer):
    """Sends the (status, body) pairs of `script` in turn, and keeps the requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.headers = [], [], []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def results(self):
        """The tool results that the model was last sent."""
        return [json.loads(item["content"]) for item in self.requests[-1]["messages"] if item["role"] == "tool"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.headers.append(self.headers)
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        reply = self.server.script.pop(0) if self.path == "/v1/chat/completions" else (404, "No such page")
        if reply is HANG:
            self.server.closing.wait()
            return
        status, body = reply
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *arguments):
        pass
