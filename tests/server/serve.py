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

import chat_api
import completions_api
import embeddings_api
import engine
import messages_api
import responses_api
from chat_template import tokens_of
from faults import FAULTS, Turn
from sampler import SAMPLING_FIELDS
from solver import Json
from validation import MALFORMED, Refused, without_nulls

GENERATING_ROUTES = {
    "/v1/chat/completions": "chat",
    "/v1/completions": "completions",
    "/v1/messages": "messages",
    "/v1/responses": "responses",
}
APIS = {
    "chat": chat_api,
    "completions": completions_api,
    "messages": messages_api,
    "responses": responses_api,
}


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
        if options.state and (options.state / "faults").exists():
            options.fault += (options.state / "faults").read_text().split()
        if options.model:
            with options.model.open("rb") as file:
                self.weights = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

    def new_turn(self, request: Json, api: str, number: int = 0) -> Turn:
        options, asked = self.options, request.get("model") or ""
        adapter = asked if asked in options.adapter else ""
        name = adapter or options.served_model_name
        if options.strict_model and asked not in ("", name):
            raise Refused(404, f"The model `{asked}` does not exist.")
        return Turn(request, number, options, api, model_name=name, adapter=adapter)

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
        if self.path == "/v1/messages":
            kind = {400: "invalid_request_error", 404: "not_found_error"}.get(status, "api_error")
            self.reply({"type": "error", "error": {"type": kind, "message": message}}, status)
        elif "error-not-nested" in self.server.options.fault:
            self.reply({"object": "error", "message": message, "code": status}, status)
        else:
            self.reply({"error": {"message": message, "code": status}}, status)

    def admitted(self) -> bool:
        key = self.server.options.api_key
        has_own_header = self.path == "/v1/messages" and self.headers["x-api-key"] == key
        if time.monotonic() < self.server.ready_at:
            self.refuse(503, "loading")
        elif key and not has_own_header and self.headers["Authorization"] != f"Bearer {key}":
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
            "owned_by": options.owned_by,
            "max_model_len": None if options.no_limit_stated else options.max_model_len,
        }
        adapters = [model | {"id": name, "parent": model["id"]} for name in options.adapter]
        running = len(self.server.running)
        pages: dict[str, Json | str] = {
            "/health": "",
            "/version": {"version": "0.0.1"},
            "/v1/models": {"object": "list", "data": [model, *adapters]},
        }
        if not options.no_gauges:
            pages["/metrics"] = (
                f"vllm:num_requests_running {running}\nvllm:num_requests_waiting 0\n"
                f'vllm:cache_config_info{{kv_cache_size_tokens="{options.kv_tokens}"}} 1\n'
            )
        pages |= dict(options.page)
        if not self.admitted():
            return
        if self.is_unwell_once():
            self.refuse(503, "overloaded")
        elif self.path in pages:
            self.reply(pages[self.path])
        else:
            self.refuse(404, "not found")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if not self.admitted():
            return
        try:
            self.route(json.loads(body))
        except Refused as refusal:
            self.refuse(*refusal.args)
        except MALFORMED as error:
            self.refuse(400, f"malformed request: {error!r}")

    def route(self, request: Json) -> None:
        options = self.server.options
        if self.path == "/tokenize" and not options.no_tokenizer:
            self.reply({"count": self.count_tokens(request)})
        elif self.path == "/v1/embeddings" and (options.embeddings or options.embeddings_only):
            self.server.log_request_body(request)
            turn = self.server.new_turn(without_nulls(request), "embeddings")
            embeddings_api.embed(turn)
            engine.damage("embedding", turn)
            self.reply(embeddings_api.whole(turn))
        elif self.path in GENERATING_ROUTES and not options.embeddings_only:
            api = GENERATING_ROUTES[self.path]
            chat = request if api == "chat" else APIS[api].as_chat_request(request)
            self.server.log_request_body(chat)
            self.serve(self.server.new_turn(chat, api, next(self.server.numbers)))
        else:
            self.refuse(404, "not found")

    def count_tokens(self, request: Json) -> int:
        if "prompt" in request:
            return len(tokens_of(request["prompt"]))
        turn = self.server.new_turn(request, "chat")
        engine.parse(turn)
        return turn.prompt_size

    def serve(self, turn: Turn) -> None:
        engine.parse(turn)
        turn.token_ms = self.server.options.token_ms
        turn.running = self.server.running
        turn.running[turn.number] = turn
        try:
            engine.think(turn)
            with turn.lock:
                self.answer(turn)
        except ConnectionError:
            self.close_connection = True
            if turn.outlives_client:
                self.spend(turn, len(turn.generation.deltas))
        finally:
            del turn.running[turn.number]

    def spend(self, turn: Turn, tokens: float) -> None:
        if tokens and turn.token_ms:
            turn.before_each_token()
            time.sleep(turn.token_ms / 1000 * tokens)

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
        self.spend(turn, max(len(one.generation.deltas) for one in turn.choices))
        turn.decoded = True
        self.reply(APIS[turn.api].whole(turn))

    def chunk(self, text: str) -> None:
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def stream(self, turn: Turn) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if turn.buffered:
            self.spend(turn, len(turn.generation.deltas))
        for event, steps in APIS[turn.api].events(turn):
            self.spend(turn, 0 if turn.buffered else steps)
            name = f"event: {event['type']}\n" if turn.api == "messages" else ""
            self.chunk(f"{name}data: {json.dumps(event)}\n\n")
        turn.decoded = True
        if turn.api in ("chat", "completions"):
            if turn.last_line:
                self.chunk(turn.last_line + "\n\n")
            if turn.terminator:
                self.chunk("data: [DONE]\n\n")
        self.chunk("")


def default_field(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    if name not in (*SAMPLING_FIELDS, "n", "stop"):
        raise argparse.ArgumentTypeError(f"{name} is not a sampling field")
    return name, value if name == "stop" and not value.startswith(("[", '"')) else json.loads(value)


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
    parser.add_argument("--kv-tokens", type=int, help="what it says that its cache holds")
    parser.add_argument("--owned-by", default="vllm")
    parser.add_argument("--page", nargs=2, action="append", default=[], metavar=("PATH", "TEXT"))
    parser.add_argument("--die-saying", help="prints this and exits, as a failed start does")
    parser.add_argument(
        "--default", action="append", default=[], type=default_field, metavar="NAME=VALUE"
    )
    parser.add_argument("--logprobs-after-temperature", action="store_true", help="as SGLang's are")
    parser.add_argument("--logit-noise", type=float, default=0, help="a sigma; fixed by position")
    parser.add_argument("--jitter", type=float, default=0, help="a sigma; new for each request")
    parser.add_argument("--lapse-rate", type=float, default=0, help="the chance of a wrong answer")
    parser.add_argument("--strict-model", action="store_true", help="an unknown model is 404")
    parser.add_argument("--adapter", action="append", default=[], metavar="NAME")
    parser.add_argument("--embeddings", action="store_true")
    parser.add_argument("--embeddings-only", action="store_true")
    options = parser.parse_args()
    if options.state and (options.state / "fitted-context").exists():
        options.max_model_len = int((options.state / "fitted-context").read_text())
    options.token_ms /= 1 + options.num_speculative_tokens
    if options.die_saying:
        sys.exit(options.die_saying)
    Server(options).serve_forever()


if __name__ == "__main__":
    main()
