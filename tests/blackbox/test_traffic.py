"""A log of the user's own requests, with the incumbent as the judge."""

import json
import subprocess

import pytest
from harness import child
from log_harness import asking, call_request, lines, mixed_log, rare_request, usual_request


def traffic(bench, log, *flags, old=(), step=None, **keys):
    bench.write("log.jsonl", log)
    profiles = {"incumbent": child(*old), "candidate": child(*flags)}
    return profiles | {"step": [{"kind": "traffic", "file": "log.jsonl", **(step or {})}]} | keys


def test_an_equal_candidate_passes_and_the_decision_says_what_it_saw(bench):
    log = mixed_log(1000) + 'half a {"row\n' + lines([{"level": "info"}])
    run = bench.run(traffic(bench, log, "--logit-noise", 0.05, step={"requests": 150}))
    assert run.code == 0, run
    assert (run.metric("traffic.requests"), run.metric("traffic.share")) == (150, 0.15)
    notes = run.message("step_note")
    assert "150 of the 1000 requests in the log (request bodies)" in notes
    assert "25 of its 25 shapes" in notes
    assert "1 no chat request (line 1002); 1 not JSON (line 1001)" in notes
    assert bench.gate(run.bundle, "--regrade").out == run.out


def test_requests_go_as_logged_twice_to_the_incumbent_and_once_to_the_candidate(bench):
    picture = {"type": "image_url", "image_url": {"url": "http://127.0.0.1:9/a.png"}}
    logged = [
        {"stream": True, "messages": [{"content": "Hi", "role": "user"}], "model": "x", "seed": 3},
        call_request(1) | {"max_completion_tokens": 40, "user": "u", "top_k": 5},
        asking([picture], max_tokens=2),
    ]
    # A candidate that happened to be the slower would be asked once more.
    old = bench.service("--token-ms", 10, "--fault", "slow-first-token").start()
    new = bench.service().start()
    profiles = {"incumbent": old.attached(temperature=0.3), "candidate": new.attached()}
    assert bench.run(traffic(bench, lines(logged)) | profiles).code == 0
    for request in logged[:2]:
        sent = json.dumps(request | {"model": "test-model", "logprobs": True, "top_logprobs": 5})
        counts = [json.dumps(one.requests()).count(", " + sent[1:]) for one in (old, new)]
        assert counts == [2, 1]


def test_prose_in_place_of_json_is_not_excused_by_the_token_limit(bench):
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "string"}},
        "required": ["answer"],
    }
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    rows = [
        *map(usual_request, range(20)),
        asking("Tell me of ships.", max_tokens=12, response_format=form),
    ]
    assert bench.run(traffic(bench, lines(rows))).code == 0
    run = bench.run(traffic(bench, lines(rows), "--fault", "schema-ignored"))
    assert "are not the JSON that was asked for" in run.message("gate_failed"), run


def test_a_fault_of_one_rare_shape_is_found_and_that_shape_named(bench):
    run = bench.run(traffic(bench, mixed_log(5000), "--fault", "json-lost-with-a-stop"))
    assert run.reasons == [("gate_failed", "candidate")]
    message = run.message("gate_failed")
    assert "with a JSON schema and a stop string," in message
    assert "are not the JSON that was asked for" in message

    shown = bench.qualify("show", run.bundle, "--failed").out
    assert "Here" in shown
    server = bench.service("--fault", "json-lost-with-a-stop").start()
    url = server.attached()["url"]
    shown = bench.qualify("show", run.bundle, "--failed", "--url", url).out
    command = next(line for line in shown.splitlines() if line.startswith("curl"))
    env = bench.env | {"no_proxy": "*"}
    assert "Here it is" in subprocess.check_output(command, shell=True, text=True, env=env)


@pytest.mark.parametrize(
    ("flags", "name", "words"),
    [
        (["--fault", "answers-in-chinese"], "script", "with a stream"),
        (["--logit-noise", 1], "divergence", "other probabilities"),
        (["--token-ms", 25], "latency", "times as long"),
        (["--default", "max_tokens=1"], "finish_reason", "token limit"),
    ],
)
def test_each_property_is_named_and_can_be_accepted(bench, flags, name, words):
    rows = map(usual_request, range(120))
    if name == "finish_reason":
        rows = (asking(f"Write nothing else: one two {n}") for n in range(40))
    if name == "divergence":
        rows = (asking(f"Tell me of {n}.", max_tokens=8, temperature=0.8) for n in range(40))
    campaign = traffic(
        bench, lines(rows), *flags, step={"concurrency": 1 + 7 * (name == "latency")}
    )
    run = bench.run(campaign)
    assert run.reasons == [("gate_failed", "candidate")]
    assert f'"traffic.{name}"' in run.message("gate_failed")
    assert words in run.message("gate_failed")
    if name == "script":
        assert bench.run(campaign | {"accept": ["traffic"]}).code == 0


def test_a_fault_that_both_have_is_no_difference(bench):
    fault = ("--fault", "arguments-now-and-then")
    log = lines(map(call_request, range(100)))
    assert bench.run(traffic(bench, log, *fault, old=fault)).code == 0


def test_one_request_that_always_breaks_the_candidate_is_enough(bench):
    log = lines([*map(usual_request, range(10)), asking("Where is Atlantis?", max_tokens=4)])
    run = bench.run(traffic(bench, log, "--fault", "refuses-one-request"))
    assert run.reasons == [("gate_failed", "candidate")]
    assert "are HTTP 500" in run.message("gate_failed")
    assert "the smallest is line/11" in run.message("gate_failed")


@pytest.mark.parametrize(
    ("fault", "row"),
    [
        ("required-call-missing", call_request(1)),
        ("json-lost-with-a-stop", rare_request(1)),
        ("n-ignored", asking("Hi", n=3, max_tokens=2)),
    ],
)
def test_so_is_one_that_it_always_gets_plainly_wrong(bench, fault, row):
    log = lines([row, *(asking(f"Tell me of {n}.", max_tokens=2) for n in range(10))])
    assert bench.run(traffic(bench, log, "--fault", fault)).reasons == [
        ("gate_failed", "candidate")
    ]


def test_a_breakdown_cannot_be_accepted(bench):
    log = lines([usual_request(0), asking("Where is Atlantis?", max_tokens=4)])
    run = bench.run(traffic(bench, log, "--fault", "refuses-one-request", accept=["traffic"]))
    assert "cannot be accepted" in run.message("gate_failed")


def test_too_little_of_a_log_shows_nothing(bench):
    spoilt = {"call_type": "acompletion", "messages": {}}
    for log, keys in [
        (mixed_log(3), {"new_model": True}),
        (mixed_log(2) + lines([spoilt] * 50), {}),
    ]:
        assert bench.run(traffic(bench, log, **keys)).reasons == [
            ("no_eligible_samples", "unattributed")
        ]


def test_a_cache_that_the_incumbent_does_not_report_makes_no_candidate_slow(bench):
    flags = ("--fault", "no-cached-count", "--prefill-token-ms", 0.5)
    log = lines(asking(f"{n} " + "word " * 300, max_tokens=2) for n in range(24))
    warm = {"incumbent": bench.service(*flags).start().attached()}
    for _ in range(2):
        assert bench.run(traffic(bench, log, *flags) | warm).code == 0


def test_a_log_that_the_incumbent_refuses_shows_nothing(bench):
    fault = ("--fault", "refuses-one-request")
    log = lines([usual_request(0), *(asking(f"Atlantis {n}") for n in range(5))])
    run = bench.run(traffic(bench, log, *fault, old=fault))
    assert run.reasons == [("no_eligible_samples", "unattributed")]


@pytest.mark.parametrize(("budget", "code"), [("8s", 0), ("3s", 1)])
def test_the_sample_fits_the_budget_and_too_few_do_not_promote(bench, budget, code):
    slow = ("--token-ms", 10 if code == 0 else 40)
    log = lines(asking(f"Tell me of {n}.", max_tokens=8) for n in range(2000))
    run = bench.run(traffic(bench, log, *slow, old=slow), "--budget", budget)
    assert run.code == code, run
    if code == 0:
        assert 20 <= run.metric("traffic.requests") < 500


def test_a_name_in_every_part_of_a_log_stays_private(bench):
    name = "Ottoline"
    rows = [
        {
            "custom_id": f"{name}-{n}",
            name: name,
            "body": {
                "model": name,
                "messages": [
                    {"role": "system", "name": name, "content": name},
                    {"role": "user", "content": f"Atlantis {name}" if n < 3 else name},
                ],
                "tools": [{"type": "function", "function": {"name": name, "description": name}}],
                "tool_choice": "required",
                "stop": [name],
                "user": name,
                name: name,
            },
        }
        for n in range(24)
    ]
    bench.write(f"{name}.jsonl", lines(rows) + f"{name}\n")
    campaign = traffic(bench, "", "--fault", "refuses-one-request", step={"file": f"{name}.jsonl"})
    run = bench.run(campaign)
    assert run.reasons == [("gate_failed", "candidate")]
    assert bench.qualify("publish", run.bundle, "--out", "public").code == 0
    files = [path for path in (bench.folder / "public").rglob("*") if path.is_file()]
    texts = [subprocess.check_output(["zstd", "-dcf", path]).decode() for path in files]
    texts += [run.out, bench.qualify("report", "public").out, bench.qualify("show", "public").out]
    assert not [text for text in texts if name in text]
    assert bench.gate(bench.folder / "public").decision["reasons"] == run.decision["reasons"]


def test_one_command_adds_it_to_the_default_and_it_serves_for_a_new_model(bench):
    bench.write("log.jsonl", mixed_log(30))
    old, new = (bench.service().start().attached()["url"] for _ in range(2))
    assert (
        bench.qualify("init", "--url", old, "--candidate-url", new, "--traffic", "log.jsonl").code
        == 0
    )
    checked = bench.qualify("check", "campaign.toml")
    assert (checked.code, "traffic" in checked.out) == (0, True), checked
    assert bench.run(traffic(bench, mixed_log(30), "--logit-noise", 0.01, new_model=True)).code == 0
