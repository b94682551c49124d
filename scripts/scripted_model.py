"""A stand-in for Anthropic's Messages API on loopback, so that Claude Code can be run with no account or network.

It asks for a fixed list of tool calls, one a turn, and keeps what the client sends back.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from scripts.job import Calls
from tests.support.servers import Document


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, calls: Calls) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tools: list[Document] = []  # As the client last offered them.
        self.results: list[Document] = []  # The `tool_result` blocks so far.
        self._calls = calls

    def reply(self, request: Document) -> Document | None:
        """The next call, or None when there is no more to do."""
        if not request.get("tools"):  # A request on the side, as for a title.
            return None
        contents = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
        self.tools = request["tools"]
        self.results = [block for content in contents for block in content if block["type"] == "tool_result"]
        if (done := len(self.results)) == len(self._calls):
            return None
        name, arguments = self._calls[done]
        return {"type": "tool_use", "id": f"toolu_{done}", "name": name, "input": arguments}


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in _events(request["model"], self.server.reply(request)):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def _events(model: str, call: Document | None) -> Iterator[tuple[str, Document]]:
    """One streamed message: the call, or else a last word."""
    if call:
        block, delta = call | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{block.get('id')}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield "message_start", {"message": message | {"usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage}
    yield "message_stop", {}


@contextmanager
def scripted_model(calls: Calls) -> Iterator[ScriptedModel]:
    with ScriptedModel(calls) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
