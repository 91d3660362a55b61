"""Each fault meets only the step that should catch it. docs/reference/faults.md shows the results.

Set QUALIFY_UPDATE_DOCS=1 to write them there.
"""

import os
import re
from dataclasses import dataclass, field

import pytest
from harness import ROOT, child

PAGE = ROOT / "docs/reference/faults.md"
OVERLAP = ("--token-ms", 2)  # slow enough that concurrent requests meet
SMALL = ("--max-model-len", 1024)


@dataclass
class Row:
    fault: str
    symptom: str
    step: dict
    cause: str
    flags: tuple = ()
    profile: dict = field(default_factory=dict)

    def line(self, cause):
        keys = ", ".join(f"{key} = {value}" for key, value in self.step.items() if key != "kind")
        step = f"`{self.step['kind']}`" + (f" with `{keys}`" if keys else "")
        return f"| `{self.fault}` | {self.symptom} | {step} | `{cause}` |"


def step(kind, **keys):
    return {"kind": kind, **keys}


PREFLIGHT, TOOLS, REASONING = step("preflight"), step("tools"), step("reasoning")
ADMISSION, CONTEXT, ISOLATION = step("admission"), step("context"), step("isolation")
SOAK = step("soak", duration=4, max_tokens=16)

# fmt: off
ROWS = [
    Row("stream-ends-early", "Now and then a stream just ends",
        PREFLIGHT, "missing_terminator"),
    Row("error-inside-200", "A streamed prompt over the limit gets 200, then an error event",
        ADMISSION, "error_in_reply", SMALL),
    Row("error-in-unknown-field", "An error comes in a field that SSE parsers skip",
        PREFLIGHT, "error_in_reply"),
    Row("stream-drops-words", "Streams lose a word beside a quotation mark",
        PREFLIGHT, "wrong_answer"),
    Row("stop-prefix-repeated", "The start of a stop string is streamed twice",
        PREFLIGHT, "wrong_answer"),
    Row("text-after-stop", "A stop string just before the token limit is missed",
        PREFLIGHT, "stop_ignored"),
    Row("usage-omits-prompt", "The Responses API counts no input tokens",
        PREFLIGHT, "usage_implausible"),
    Row("schema-ignored", "`json_schema` is accepted and not enforced",
        PREFLIGHT, "not_json"),
    Row("schema-lost-without-thinking", "The schema holds only with thinking on",
        REASONING, "wrong_answer"),
    Row("think-tag-in-json", "JSON output holds a think tag",
        PREFLIGHT, "markup_leak"),
    Row("answer-in-reasoning", "With thinking off, JSON lands in the reasoning field",
        REASONING, "empty_reply"),
    Row("json-turns-thinking-off", "Asking for JSON switches thinking off",
        REASONING, "no_reasoning"),
    Row("reasoning-leak-after-tool", "After a tool result, thinking is streamed as content",
        REASONING, "wrong_answer"),
    Row("thinking-switch-ignored", "Thinking cannot be turned off",
        REASONING, "unwanted_reasoning", ("--thinking",)),
    Row("cut-call-looks-complete", "A call cut by `max_tokens` ends with `tool_calls`",
        TOOLS, "finish_reason_mismatch"),
    Row("cut-call-leaks-markup", "A cut call comes back as raw markup",
        TOOLS, "markup_leak"),
    Row("required-call-missing", "A required call is answered with prose",
        TOOLS, "finish_reason_mismatch"),
    Row("second-call-loses-arguments", "The second streamed call has no arguments",
        PREFLIGHT, "tool_arguments_invalid"),
    Row("argument-type-changes", "A number becomes a string when streamed",
        TOOLS, "wrong_tool_call"),
    Row("strings-are-parsed", "A string that reads as JSON stops being a string",
        TOOLS, "wrong_tool_call"),
    Row("crlf-becomes-lf", "Line endings in arguments are converted",
        TOOLS, "wrong_tool_call"),
    Row("tool-results-dropped", "Tool results never reach the model",
        step("agentic"), "wrong_end_state"),
    Row("old-turns-dropped", "Only the last turns reach the model",
        step("recall"), "wrong_answer"),
    Row("silent-truncation", "A prompt over the limit is cut, and answered",
        ADMISSION, "prompt_truncated", SMALL),
    Row("window-below-advertised", "A prompt within the limit is cut, and answered",
        CONTEXT, "prompt_truncated", ("--max-model-len", 2048)),
    Row("limit-below-advertised", "A prompt within the limit is refused",
        ADMISSION, "refused_within_limit", SMALL),
    Row("over-limit-crash", "A prompt over the limit kills the server",
        ADMISSION, "connection_cut", SMALL),
    Row("shared-pool-overflow", "Prompts that each fit fail together",
        step("capacity", prompt_tokens=3000, concurrency=4, requests=8), "http_status", OVERLAP),
    Row("garbage-past-length", "Long prompts get nonsense",
        CONTEXT, "wrong_answer", ("--max-model-len", 2048)),
    Row("second-image-dropped", "The second of two adjacent images is ignored",
        step("vision"), "wrong_answer"),
    Row("images-garbled-under-load", "Concurrent requests with one text swap images",
        step("vision"), "wrong_answer", ("--prefill-token-ms", 0.5)),
    Row("stale-conversation", "A request gets the answer of a finished one",
        ISOLATION, "foreign_marker", OVERLAP),
    Row("concurrent-divergence", "Batches of unequal prompts change one answer in twelve",
        ISOLATION, "differs_under_load", ("--token-ms", 10)),
    Row("zombie-after-hangup", "A request goes on after its client has left",
        ISOLATION, "not_idle", ("--token-ms", 4)),
    Row("cache-never-hits", "A repeated prompt is never served from the cache",
        step("capacity", shared_prefix_tokens=1000, requests=4), "cache_never_hits"),
    Row("serial-without-max-tokens", "Requests with no `max_tokens` run one at a time",
        step("capacity", concurrency=[1, 4], requests=4), "serial_without_limit", OVERLAP),
    Row("speculation-changes-output", "The text differs from the incumbent's, and repeats exactly",
        step("fidelity"), "clear_flip_rate"),
    Row("stall-while-healthy", "After a time no token comes, and `/health` stays 200",
        SOAK, "first_token_timeout", profile={"first_token_timeout": 1, "request_timeout": 3}),
    Row("engine-dies-under-load", "After a time requests hang, and then all fail",
        SOAK, "http_status"),
    Row("reasoning-degenerates", "After a time some replies are reasoning made only of `!`",
        SOAK, "loop"),
]
# fmt: on


def documented(row, line):
    """The page's line for the fault, after it is brought up to date if that was asked for."""
    pattern = re.compile(rf"^\| `{row.fault}` \|.*$", re.MULTILINE)
    page = PAGE.read_text()
    if os.environ.get("QUALIFY_UPDATE_DOCS"):
        page, replaced = pattern.subn(lambda _: line, page)
        page = page if replaced else page.replace("|\n\n", f"|\n{line}\n\n", 1)
        PAGE.write_text(page)
    return pattern.findall(page)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.fault)
def test_a_stock_step_catches_the_fault(bench, row):
    candidate = child("--fault", row.fault, *row.flags, **row.profile)
    baseline = {"incumbent": child()} if row.step["kind"] == "fidelity" else {}
    run = bench.run({"candidate": candidate, "step": [row.step], **baseline})
    assert run.code == 1, run
    assert "gate_failed" in dict(run.reasons), run
    cause = next(one["cause"] for one in bench.show(run.bundle, "--failed") if one["counted"])
    assert cause == row.cause
    assert documented(row, row.line(cause)) == [row.line(cause)]


def test_the_page_claims_no_fault_that_is_not_tested():
    table = PAGE.read_text().split("|\n\n")[0]
    listed = re.findall(r"^\| `([\w-]+)` \|", table, re.MULTILINE)
    assert sorted(listed) == sorted(row.fault for row in ROWS)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("hangs", "first_token_timeout"),
        ("drips", "first_token_timeout"),
        ("never-ends", "total_timeout"),
        ("resets", "connection_cut"),
        ("redirects", "http_status"),
        ("sends-a-gigabyte", "too_large"),
        ("nests-json", "malformed_json"),
    ],
)
def test_a_reply_that_is_no_use_costs_one_attempt(bench, fault, cause):
    limits = {"first_token_timeout": "2s", "request_timeout": "3s"} if "timeout" in cause else {}
    checks = step("preflight", checks=["smoke", "json"])
    run = bench.run({"candidate": child("--fault", fault, **limits), "step": [checks]})
    assert run.reasons == [("gate_failed", "unattributed")]
    assert [one.get("cause") for one in bench.show(run.bundle)] == [None, cause, None, None]
    assert sum(file.stat().st_size for file in run.bundle.rglob("*")) < 1 << 20
