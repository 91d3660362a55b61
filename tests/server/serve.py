"""An OpenAI-compatible server for tests. It passes every probe until a fault is switched on."""

import argparse
import importlib
import itertools
import json
import mmap
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from faults import FAULTS, FEATURES, Turn
from generation import generate, prompt_tokens
from responses_api import as_chat_request, response_events, response_of
from solver import Json, solve


class Server(ThreadingHTTPServer):
    request_queue_size = 1024
    daemon_threads = True

    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(("127.0.0.1", options.port), Handler)
        self.options = options
        self.ready_at = time.monotonic() + options.load_seconds
        self.numbers = itertools.count(1)
        self.running: dict[int, Turn] = {}
        self.ballast = b"x" * (options.ballast_mib << 20)
        self.faults: list[str] = options.fault
        if options.state and (options.state / "faults").exists():
            self.faults += (options.state / "faults").read_text().split()
        if options.model:
            with options.model.open("rb") as file:
                self.weights = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

    def damage(self, stage: str, turn: Turn) -> None:
        for when, change in [*FEATURES, *(FAULTS[name] for name in self.faults)]:
            if when == stage:
                change(turn)

    def log_request_body(self, request: Json) -> None:
        if self.options.state:
            with (self.options.state / "requests").open("a") as log:
                log.write(json.dumps({"at": time.time(), **request}) + "\n")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def reply(self, body: Json | str, status: int = 200) -> None:
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header(
            "Content-Type", "text/plain" if isinstance(body, str) else "application/json"
        )
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def refuse(self, status: int, message: str) -> None:
        self.reply({"error": {"message": message, "code": status}}, status)

    def admitted(self) -> bool:
        key = self.server.options.api_key
        if time.monotonic() < self.server.ready_at:
            self.refuse(503, "loading")
        elif key and self.headers["Authorization"] != f"Bearer {key}":
            self.refuse(401, f"wrong key: {self.headers['Authorization']}")
        else:
            return True
        return False

    def is_unwell_once(self) -> bool:
        """The file `unwell-once` holds the path that fails; if it is empty, that is /health."""
        state = self.server.options.state
        if not state or not (mark := state / "unwell-once").exists():
            return False
        if self.path != (mark.read_text().strip() or "/health"):
            return False
        mark.unlink()
        return True

    def do_GET(self) -> None:
        options = self.server.options
        model = {
            "id": options.served_model_name,
            "owned_by": "vllm",
            "max_model_len": None if options.no_limit_stated else options.max_model_len,
        }
        running = len(self.server.running)
        pages: dict[str, Json | str] = {
            "/health": "",
            "/version": {"version": "0.0.1"},
            "/v1/models": {"object": "list", "data": [model]},
        }
        if not options.no_gauges:
            pages["/metrics"] = (
                f"vllm:num_requests_running {running}\nvllm:num_requests_waiting 0\n"
            )
        if not self.admitted():
            return
        if self.is_unwell_once():
            self.refuse(503, "overloaded")
        elif self.path in pages:
            self.reply(pages[self.path])
        else:
            self.refuse(404, "not found")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.admitted():
            return
        if self.path == "/tokenize" and not self.server.options.no_tokenizer:
            self.reply({"count": prompt_tokens(request)})
        elif self.path == "/v1/chat/completions":
            self.serve(Turn(request, next(self.server.numbers)))
        elif self.path == "/v1/responses":
            self.serve(
                Turn(as_chat_request(request), next(self.server.numbers), responses_api=True)
            )
        else:
            self.refuse(404, "not found")

    def serve(self, turn: Turn) -> None:
        self.server.log_request_body(turn.request)
        turn.running = self.server.running
        turn.running[turn.number] = turn
        try:
            self.think(turn)
            with turn.lock:
                self.answer(turn)
        except ConnectionError:
            self.close_connection = True
            if turn.outlives_client:
                self.spend(len(turn.generation.deltas))
        finally:
            del turn.running[turn.number]

    def think(self, turn: Turn) -> None:
        turn.context_limit = self.server.options.max_model_len
        turn.prompt_size = prompt_tokens(turn.request)
        self.server.damage("request", turn)
        if turn.prompt_size + turn.request.get("max_tokens", 1) > turn.context_limit:
            message = f"This model's maximum context length is {turn.context_limit} tokens."
            turn.refusal = (400, message)
        turn.thought = solve(turn.request, self.server.options.thinking)
        self.server.damage("thought", turn)
        turn.generation = generate(turn.request, turn.thought, turn.prompt_size)
        self.server.damage("generation", turn)

    def spend(self, tokens: float) -> None:
        if self.server.options.token_ms:
            time.sleep(self.server.options.token_ms / 1000 * tokens)

    def answer(self, turn: Turn) -> None:
        if turn.hijack:
            self.close_connection = True
            turn.hijack(self)
            return
        if turn.refusal:
            self.refuse(*turn.refusal)
            return
        if prefill_ms := self.server.options.prefill_token_ms * (turn.prompt_size - turn.cached):
            time.sleep(prefill_ms / 1000)
        if turn.streamed:
            self.stream(turn)
            return
        generation = turn.generation
        self.spend(len(generation.deltas))
        choice: Json = {"message": generation.message(), "finish_reason": generation.finish_reason}
        if generation.logprobs:
            choice["logprobs"] = {"content": generation.logprobs}
        chat = self.envelope([choice]) | {"usage": generation.usage}
        self.reply(response_of(generation) if turn.responses_api else chat)

    def envelope(self, choices: list[Json]) -> Json:
        model = self.server.options.served_model_name
        return {"id": "chat", "model": model, "choices": [{"index": 0, **one} for one in choices]}

    def chunk(self, text: str) -> None:
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, data: Json) -> None:
        self.chunk(f"data: {json.dumps(data)}\n\n")

    def stream(self, turn: Turn) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if turn.responses_api:
            for event in response_events(turn.generation):
                self.spend(1)
                self.event(event)
        else:
            self.stream_chat(turn)
        self.chunk("")

    def stream_chat(self, turn: Turn) -> None:
        generation = turn.generation
        self.event(self.envelope([{"delta": {"role": "assistant"}}]))
        for index, delta in enumerate(generation.deltas):
            self.spend(1)
            choice: Json = {"delta": delta}
            if generation.logprobs:
                choice["logprobs"] = {"content": generation.logprobs[index : index + 1]}
            self.event(self.envelope([choice]))
        if generation.finish_reason:
            self.event(self.envelope([{"delta": {}, "finish_reason": generation.finish_reason}]))
            self.event(self.envelope([]) | {"usage": generation.usage})
        if turn.last_line:
            self.chunk(turn.last_line + "\n\n")
        if turn.terminator:
            self.chunk("data: [DONE]\n\n")


def main() -> None:
    # Each of these registers the answers and faults that go with some kinds of step.
    for module in sorted(Path(__file__).parent.glob("for_*.py")):
        importlib.import_module(module.stem)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--model", type=Path, help="a file to map, as weights are")
    parser.add_argument("--served-model-name", default="test-model")
    parser.add_argument("--max-model-len", type=int, default=8192)
    parser.add_argument("--api-key")
    parser.add_argument("--fault", action="append", default=[], choices=FAULTS)
    parser.add_argument(
        "--state", type=Path, help="a folder: `faults` is read at the start, `requests` is written"
    )
    parser.add_argument("--token-ms", type=float, default=0)
    parser.add_argument("--num-speculative-tokens", type=int, default=0)
    parser.add_argument("--prefill-token-ms", type=float, default=0)
    parser.add_argument("--thinking", action="store_true", help="unless a request turns it off")
    parser.add_argument("--no-limit-stated", action="store_true")
    parser.add_argument("--no-tokenizer", action="store_true")
    parser.add_argument("--load-seconds", type=float, default=0)
    parser.add_argument("--ballast-mib", type=int, default=0)
    parser.add_argument("--no-gauges", action="store_true")
    parser.add_argument("--die-saying", help="prints this and exits, as a failed start does")
    options = parser.parse_args()
    if options.state and (options.state / "fitted-context").exists():
        options.max_model_len = int((options.state / "fitted-context").read_text())
    options.token_ms /= 1 + options.num_speculative_tokens
    if options.die_saying:
        sys.exit(options.die_saying)
    Server(options).serve_forever()


if __name__ == "__main__":
    main()
