"""Each format of log gives the request that was logged, and `capacity` replays its times."""

import csv
import gzip
import io
import json
import subprocess

import pytest
from harness import SHARED, child
from log_harness import FORECAST, asking, lines

CALL = {"id": "c1", "type": "function", "function": {"name": "forecast", "arguments": "{}"}}
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Will it rain?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "dry"},
]
SETTINGS = {"max_tokens": 3, "temperature": 0.5}
BODY = {"model": "logged", "messages": MESSAGES, "tools": [FORECAST], **SETTINGS}
ANSWER = {"role": "assistant", "content": "It will not."}
SPAN = {
    "gen_ai.operation.name": "chat",
    "gen_ai.request.max_tokens": 3,
    "gen_ai.request.temperature": 0.5,
    "gen_ai.tool.definitions": json.dumps([{"type": "function", **FORECAST["function"]}]),
    "gen_ai.system_instructions": json.dumps([{"type": "text", "content": "Be brief."}]),
    "gen_ai.input.messages": json.dumps(
        [
            {"role": "user", "parts": [{"type": "text", "content": "Will it rain?"}]},
            {
                "role": "assistant",
                "parts": [{"type": "tool_call", "id": "c1", "name": "forecast", "arguments": {}}],
            },
            {
                "role": "tool",
                "parts": [{"type": "tool_call_response", "id": "c1", "response": "dry"}],
            },
        ]
    ),
    "gen_ai.output.messages": json.dumps([ANSWER]),
}
GENERATION = {
    "type": "GENERATION",
    "input": json.dumps({"tools": [FORECAST], "messages": MESSAGES}),
    "output": json.dumps(ANSWER),
    "modelParameters": json.dumps({"max_tokens": 3, "temperature": "0.5", "seed": "None"}),
}


def otlp(attributes):
    kinds = {str: "stringValue", int: "intValue", float: "doubleValue"}
    pairs = [
        {"key": key, "value": {kinds[type(one)]: str(one) if type(one) is int else one}}
        for key, one in attributes.items()
    ]
    spans = [{"name": "chat", "attributes": pairs}, {"name": "GET", "attributes": []}]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def table(row, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows([row.keys(), row.values()])
    return text.getvalue()


LOGS = {
    "request bodies": lines([BODY]),
    "saved on Windows": "\ufeff\r\n" + json.dumps([BODY], indent=2).replace("\n", "\r\n"),
    "after a logger's words": "Started\n2026-01-01 INFO " + lines([BODY]),
    "gzip": gzip.compress(lines([BODY]).encode()),
    "zstd": subprocess.check_output(["zstd", "-c"], input=lines([BODY]).encode()),
    "batch file": lines(
        [
            {"custom_id": "a", "url": "/v1/embeddings", "body": {"input": "pear"}},
            {"custom_id": "b", "url": "/v1/chat/completions", "body": BODY},
        ]
    ),
    "fine-tuning": lines(
        [{"messages": [*MESSAGES, ANSWER | {"weight": 1}], "tools": [FORECAST], **SETTINGS}]
    ),
    "LiteLLM callback": lines(
        [
            {
                "call_type": "acompletion",
                "model": "openai/m",
                "api_base": "http://10.1.1.1",
                "messages": MESSAGES,
                "response": {"choices": [{"message": ANSWER}]},
                "model_parameters": {"tools": [FORECAST], "max_retries": 2, **SETTINGS},
            }
        ]
    ),
    "LiteLLM spend": lines(
        [
            {
                "call_type": "acompletion",
                "messages": {},
                "proxy_server_request": BODY | {"litellm_call_id": "1", "metadata": {"a": 1}},
            }
        ]
    ),
    "Langfuse": json.dumps({"data": [GENERATION, GENERATION | {"type": "SPAN"}]}),
    "Langfuse table": table(GENERATION),
    "Langfuse table with semicolons": "Export\n" + table(GENERATION, delimiter=";"),
    "OpenTelemetry": json.dumps({"name": "chat", "attributes": SPAN}, indent=4),
    "a gateway's flat row": lines(
        [
            BODY
            | {
                "id": 1,
                "api_key": "sk-1",
                "completion": "No.",
                "extra_headers": {},
                "latency_ms": 3,
            }
        ]
    ),
    "extra_body": lines(
        [{"model": "m", "messages": MESSAGES, "tools": [FORECAST], "extra_body": SETTINGS}]
    ),
    "LangChain in Langfuse": lines(
        [GENERATION | {"input": [*MESSAGES, {"role": "tool", "content": FORECAST}]}]
    ),
    "OTLP": lines([otlp(SPAN)]),
}


def sent_for(bench, file, kind="traffic", **keys):
    server = bench.service().start()
    step = {"kind": kind, "file": str(file), **keys}
    run = bench.run({"incumbent": child(), "candidate": server.attached(), "step": [step]})
    assert run.out, run
    return run, [one for one in server.requests() if one["messages"][0]["content"] != "Hello"]


def without_additions(request):
    return {key: one for key, one in request.items() if "logprobs" not in key and key != "at"}


@pytest.mark.parametrize("name", LOGS)
def test_every_format_gives_the_same_request(bench, name):
    run, sent = sent_for(bench, bench.write("log", LOGS[name]))
    assert run.code == 0, run
    assert list(map(without_additions, sent)) == [BODY | {"model": "test-model"}]


def test_sharegpt_is_asked_up_to_its_last_answer(bench):
    turns = [
        ("human", "Hi"),
        ("gpt", "Yes?"),
        ("human", "What is the capital of Japan?"),
        ("gpt", "Tokyo"),
    ]
    rows = [{"id": "a", "conversations": [{"from": who, "value": text} for who, text in turns]}]
    file = bench.write("log.json", json.dumps(rows))
    for kind in ["traffic", "cases"]:
        run, (sent,) = sent_for(bench, file, kind)
        assert run.code == 0, run
        assert [one["role"] for one in sent["messages"]] == ["user", "assistant", "user"]


def test_fields_take_a_path_into_nested_rows(bench):
    question = "What is the capital of Japan?"
    row = {"http": {"Body": json.dumps(asking(question))}, "gold": [{"text": "Tokyo"}]}
    file = bench.write("log.jsonl", lines([row]))
    for kind, fields in [
        ("traffic", {"request": "http.body"}),
        ("traffic", {"prompt": "/http/body/messages/0/content"}),
        ("cases", {"messages": "http.body.messages", "expect": "gold.0.text"}),
    ]:
        run, (sent,) = sent_for(bench, file, kind, fields=fields)
        assert (run.code, sent["messages"][0]["content"]) == (0, question), run


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("", "log:1: this file has no rows"),
        (lines([{"level": "info"}] * 5), "5 no chat request (lines 1, 2, 3, …)"),
        (gzip.compress(lines([BODY] * 9000).encode())[:-900], "cut short"),
        (lines([BODY]).encode("utf-16"), "not UTF-8"),
    ],
    ids=["empty", "no requests", "cut", "UTF-16"],
)
def test_a_log_with_nothing_to_send_says_why(bench, log, words):
    step = {"kind": "traffic", "file": "log"}
    bench.write("log", log)
    run = bench.run({"incumbent": child(), "candidate": child(), "step": [step]})
    assert (run.code, words in run.err) == (2, True), run


USERS = SHARED / "fixtures" / "users"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="../shared is absent")


@needs_shared
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("batch-requests.jsonl", 2),
        ("chat-with-answers.jsonl", 2),
        ("assertion-prefixes.csv", 4),
        ("nested-turns-tools.jsonl", 1),
    ],
)
@pytest.mark.parametrize("kind", ["traffic", "cases"])
def test_the_files_that_users_keep_are_read(bench, name, count, kind):
    keys = {"expect": "Paris"} if (kind, name[0]) == ("cases", "b") else {}
    run, sent = sent_for(bench, USERS / name, kind, **keys)
    assert len(sent) == count
    assert all(one["messages"][-1]["role"] == "user" for one in sent)
    verdicts = {one["case"]: one["passed"] for one in bench.show(run.bundle)}
    if name.startswith("nested"):
        parameters = sent[0]["tools"][0]["function"]["parameters"]
        assert (parameters["type"], parameters["properties"]["days"]["type"]) == (
            "object",
            "number",
        )
    elif keys:
        assert (verdicts, sent[0]["max_tokens"]) == ({"r1": True, "r2": False}, 50)
    else:
        assert run.code == 0, run


@pytest.mark.parametrize(
    ("assertion", "passes"),
    [
        ("equals: Par", False),
        ("contains: ari", True),
        ("contains: paris", False),
        ("icontains:PARIS", True),
        ("contains: P.ris", False),
        ("regex: P.r", True),
        ("starts-with: aris", False),
        ("Paris", True),
        ("is-json", False),
        ("llm-rubric: is polite", None),
    ],
)
def test_a_prefix_chooses_the_grader(bench, assertion, passes):
    bench.write(
        "t.csv", table({"question": "What is the capital of France?", "__expected": assertion})
    )
    run = bench.run({"candidate": child(), "step": [{"kind": "cases", "file": "t.csv"}]})
    assert run.code == {True: 0, False: 1, None: 2}[passes], run


@pytest.mark.parametrize(
    ("allowed", "passes"),
    [
        ({"country": ["FR", "France"], "year": ["", 2]}, True),
        ({"country": ["France"], "year": [2]}, False),
        ({"country": ["FR"]}, False),
        ({}, False),
    ],
)
def test_an_argument_may_have_any_of_its_listed_values(bench, allowed, passes):
    row = {
        "question": [[{"role": "user", "content": "Use find_capital: the capital of France?"}]],
        "function": [{"name": "find_capital", "parameters": {"type": "dict"}}],
        "ground_truth": [{"find_capital": allowed}],
    }
    bench.write("t.jsonl", lines([row]))
    run = bench.run({"candidate": child(), "step": [{"kind": "cases", "file": "t.jsonl"}]})
    assert run.code == (not passes), run


def send_times(bundle, level):
    segment = next(bundle.glob("private/text/observations/capacity/candidate/*"))
    seen = map(json.loads, subprocess.check_output(["zstd", "-dcf", segment]).splitlines())
    due = sorted(one["request"].get("not_before_us") or 0 for one in seen)
    due = [one for one in due if one][3 * level : 3 * level + 3]
    return [round((one - due[0]) / 1e6, 3) for one in due]


@pytest.mark.parametrize(
    "times",
    [
        ["2026-01-01T00:00:00.2Z", "2026-01-01T01:00:00+01:00", "2026-01-01 00:00:00.6"],
        [1767225600.2, 1767225600, 1767225600.6],
        ["1767225600200000000", "1767225600000000000", "1767225600600000000"],
    ],
)
def test_capacity_replays_the_times_of_a_log_faster_or_slower(bench, times):
    rows = [{"timestamp": at, "request": asking("Hi", max_tokens=2)} for at in times]
    bench.write("log.jsonl", lines(rows))
    step = {"kind": "capacity", "file": "log.jsonl", "replay": [1, 4]}
    run = bench.run({"candidate": child(), "step": [step]})
    assert run.code == 0, run
    assert [send_times(run.bundle, level) for level in (0, 1)] == [[0, 0.2, 0.6], [0, 0.05, 0.15]]
    assert run.metric("capacity.x4.ttft_ms.p50") > 0


def test_a_trace_of_lengths_keeps_its_shared_prefixes(bench):
    rows = [
        {"timestamp": at, "input_length": 700, "output_length": 3, "hash_ids": blocks}
        for at, blocks in [(0, [0, 1]), (100, [0, 2]), (300, [3, 4])]
    ]
    file = bench.write("trace.jsonl", lines(rows))
    run, sent = sent_for(bench, file, "capacity", replay=1, warm_up=0)
    assert run.code == 0, run
    assert send_times(run.bundle, 0) == [0, 0.1, 0.3]
    first, second, third = (one["messages"][0]["content"].split() for one in sent)
    assert (len(first), sent[0]["max_tokens"]) == (700, 3)
    assert first[:512] == second[:512] != third[:512]
    assert first[512:] != second[512:]


def test_a_row_that_the_logger_redacted_is_not_sent_and_counts_against_the_log(bench):
    hidden = [{"role": "user", "content": "redacted-by-litellm"}]
    rows = [{"call_type": "acompletion", "messages": one} for one in (MESSAGES, hidden)]
    run, sent = sent_for(bench, bench.write("log", lines(rows)))
    assert [one["messages"] for one in sent] == [MESSAGES]
    assert "give a log with more whole requests" in run.message("no_eligible_samples")
