"""An LLM provider on loopback that speaks the three chat APIs, and keeps the requests that it gets."""

import contextlib
import gzip
import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-provider"
PIECES = ["Noted, ", "谢谢."]
REPLY = "".join(PIECES)


def chat():
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 1, "model": "m"}
    choice = {"index": 0, "message": {"role": "assistant", "content": REPLY}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}
    deltas = [({"role": "assistant", "content": piece}, None) for piece in PIECES] + [({}, "stop")]
    chunks = [
        head | {"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        for delta, reason in deltas
    ]
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage}, [*chunks, "[DONE]"]


def responses():
    part = {"type": "output_text", "text": REPLY, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    whole = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": 1, "model": "m", "error": None}
    whole |= {"status": "completed", "output": [item], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    at = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    events = [
        {"type": "response.created", "response": whole | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        {"type": "response.content_part.added", "part": part | {"text": ""}} | at,
        *({"type": "response.output_text.delta", "delta": piece, "logprobs": []} | at for piece in PIECES),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [event | {"sequence_number": n} for n, event in enumerate(events)]


def messages():
    usage = {"input_tokens": 1, "output_tokens": 2}
    empty = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    events = [
        {"type": "message_start", "message": empty},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": it}} for it in PIECES),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return empty | {"content": [{"type": "text", "text": REPLY}], "stop_reason": "end_turn"}, events


ANSWERS = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": messages}


class Provider(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_json(
            200, {"object": "list", "data": [{"id": "m", "object": "model", "created": 1, "owned_by": "us"}]}
        )

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append((self.headers, request))
        if KEY not in (self.headers["x-api-key"], self.headers.get("authorization", "").removeprefix("Bearer ")):
            return self.send_json(401, {"type": "error", "error": {"type": "authentication_error", "message": "Who?"}})
        whole, events = ANSWERS[self.path.partition("?")[0]]()
        if not request.get("stream"):
            return self.send_json(200, whole)
        self.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def send_json(self, status, answer):
        body, headers = json.dumps(answer).encode(), {"content-type": "application/json"}
        if "gzip" in self.headers.get("accept-encoding", ""):
            body, headers["content-encoding"] = gzip.compress(body), "gzip"
        self.start(status, headers | {"content-length": len(body)})
        self.wfile.write(body)

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
