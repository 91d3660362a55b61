import base64
import json
import shutil

import pytest
from harness import SHARED, child

WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"zip": {}}}}
CALL = {"name": "weather", "arguments": {"zip": "007"}}
ONLY_A_CITY = {
    "type": "object",
    "properties": {"city": {"type": "string", "pattern": "^[A-Z]"}},
    "additionalProperties": False,
}


def dictated(reply, expect):
    return {"prompt": f"Dictated reply: {reply}", "expect": expect}


# Each answer stands in its prompt, so an echo would pass a grader that only searched for it.
ROWS = {
    "exact": dictated("Paris", "Paris"),
    "number": dictated("1,250", 1250),
    "choice": dictated("FINAL=B", "B"),
    "pattern": dictated("ab-12", r"(.*: )?ab-\d+"),
    "json": dictated('{"a": 1}', {"a": 1}),
    "json_schema": dictated('{"city": "Oslo"}', ONLY_A_CITY),
    "tool_call": {
        "prompt": f"Dictated calls: {json.dumps([CALL])}",
        "tools": [{"type": "function", "function": WEATHER}],
        "expect": [CALL],
    },
}


def write_rows(bench, rows, name="cases.jsonl"):
    bench.write(name, "".join(json.dumps(row) + "\n" for row in rows))
    return name


def cases(**keys):
    return {"kind": "cases"} | keys


@pytest.mark.parametrize("fault", [None, "echo", "empty-answer", "near-miss"])
def test_each_grader_passes_the_right_answer_and_no_other(bench, fault):
    steps = [
        cases(id=grader, grader=grader, file=write_rows(bench, [row], f"{grader}.jsonl"))
        for grader, row in ROWS.items()
    ]
    flags = ["--fault", fault] if fault else []
    if fault == "near-miss":
        flags += ["--fault", "near-miss-in-call"]
    run = bench.run({"candidate": child(*flags), "step": [*steps, cases(id="generated")]})
    rates = {name: run.metric(f"{name}.pass_rate") for name in [*ROWS, "generated"]}
    assert rates == dict.fromkeys(rates, 0 if fault else 1), run
    assert run.code == (1 if fault else 0)


def test_gsm8k_needs_no_conversion(bench):
    source = SHARED / "fixtures" / "gsm8k" / "test-first-200.jsonl"
    if not source.exists():
        pytest.skip("needs ../shared/fixtures/gsm8k")
    fields = {"prompt": "question", "expect": "answer"}
    rows = [json.loads(line) for line in source.read_text().splitlines()]
    # The second step has the server say each worked solution, and end in plain digits.
    solved = [
        row | {"question": "Dictated reply: " + row["answer"].replace(",", "")} for row in rows
    ]
    server = bench.service().start()
    run = bench.run(
        {
            "candidate": server.attached(),
            "step": [
                cases(id="asked", file=str(source), fields=fields, grader="number"),
                cases(id="solved", file=write_rows(bench, solved), fields=fields, grader="number"),
            ],
        }
    )
    assert (run.metric("asked.pass_rate"), run.metric("solved.pass_rate")) == (0, 1)
    sent = [request["messages"] for request in server.requests()[:200]]
    assert sent == [[{"role": "user", "content": row["question"]}] for row in rows]


def test_pass_k_needs_every_repeat_of_a_case(bench):
    file = write_rows(bench, [dictated(f"a b c {n}", f"a b c {n}") | {"id": n} for n in range(4)])
    run = bench.run(
        {
            "candidate": child("--fault", "stream-ends-early"),
            "step": [cases(file=file, repeats=3, stream=True)],
        }
    )
    failed = [one["case"] for one in bench.show(run.bundle, "cases") if not one["passed"]]
    assert failed == ["1#2", "3#1"]
    assert run.metric("cases.pass_rate") == pytest.approx(10 / 12)
    assert run.metric("cases.pass_k") == 0.5
    assert run.metric("cases.ttft_ms.p50") > 0


def test_media_beside_the_file_travels_in_the_bundle(bench):
    bench.write("set/media/a.png", b"\x89PNG one")
    bench.write("set/b.mp4", b"\x00\x01 two")
    parts = [
        {"type": "video_url", "video_url": {"url": "b.mp4"}},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "text", "text": "Dictated reply: yes"},
    ]
    rows = [
        dictated("yes", "yes") | {"image": "media/a.png"},
        {"messages": [{"role": "user", "content": parts}], "expect": "yes"},
    ]
    server = bench.service().start()
    step = cases(file=write_rows(bench, rows, "set/cases.jsonl"))
    run = bench.run({"candidate": server.attached(), "step": [step]})
    first, second = (request["messages"][0]["content"] for request in server.requests())
    assert base64.b64decode(first[0]["image_url"]["url"].split(",")[1]) == b"\x89PNG one"
    assert second[0]["video_url"]["url"] == "data:video/mp4;base64,AAEgdHdv"
    assert second[1] == parts[1]

    shutil.rmtree(bench.folder / "set")
    assert bench.gate(run.bundle).out == run.out


@pytest.mark.parametrize(
    ("row", "keys", "words"),
    [
        ('{"prompt": "a" "expect": "1"}', {}, "not valid JSON"),
        ('{"riddle": "a", "expect": "1"}', {}, 'fields = { prompt = "NAME" }'),
        ('{"prompt": "a", "expect": "many"}', {"grader": "number"}, "not a number"),
        ('{"prompt": "a", "expect": "(?=x)"}', {"grader": "pattern"}, "RE2"),
        ('{"prompt": "a", "expect": "1", "image": "in\\\\a.png"}', {}, 'cannot read "in/a.png"'),
        ('{"prompt": "a", "expect": "1", "image": "gone.png"}', {}, 'cannot read "gone.png"'),
        ('{"prompt": "a", "expect": "1", "image": "notes.txt"}', {}, "no image or video"),
        ('{"prompt": "a", "expect": "1", "id": "one"}', {}, "line 1 has the id"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(bench, row, keys, words):
    bench.write("rows.jsonl", '{"id": "one", "prompt": "a", "expect": "1"}\n\n' + row)
    campaign = {"candidate": child(), "step": [cases(file="rows.jsonl", **keys)]}
    checked = bench.qualify("check", bench.write("campaign.json", campaign))
    assert checked.code == 2
    assert "rows.jsonl:3:" in checked.err
    assert words in checked.err


def test_a_wrapper_that_any_json_would_fit_is_refused_as_a_schema(bench):
    file = write_rows(bench, [dictated("1", {"name": "answer", "schema": ONLY_A_CITY})])
    run = bench.run({"candidate": child(), "step": [cases(file=file, grader="json_schema")]})
    assert run.code == 2, run
    assert "any JSON would pass" in run.err


def test_capacity_takes_prompts_from_a_file_and_keeps_them_unique(bench):
    bench.write("prompts.csv", "Prompt\nHello, you\nGood day\n")
    server = bench.service().start()
    step = {"kind": "capacity", "file": "prompts.csv", "requests": 4, "warm_up": 0}
    assert bench.run({"candidate": server.attached(), "step": [step]}).code == 0
    sent = [request["messages"][0]["content"].split("\n") for request in server.requests()]
    assert [prompt for _, prompt in sent] == ["Hello, you", "Good day"] * 2
    assert len({marker for marker, _ in sent}) == 4
