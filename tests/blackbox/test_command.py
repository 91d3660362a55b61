import hashlib
import json
import signal
import sys
from pathlib import Path

import pytest
from harness import SHARED, child, wait_for

# Asks the server one question, and reports as a test runner does.
ASKS_THE_SERVER = """
import json, os, sys, urllib.request
url, out = sys.argv[1:]
key = os.environ["OPENAI_API_KEY"]
body = {"messages": [{"role": "user", "content": "What is the capital of Japan?"}]}
request = urllib.request.Request(
    url + "/chat/completions", json.dumps(body).encode(), {"Authorization": "Bearer " + key})
reply = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))
wrong = reply["choices"][0]["message"]["content"] != "Tokyo"
print("using", key)
open(out + "/junit.xml", "w").write(f'''<testsuite>
  <testcase classname="/home/alice/suite/geo" name="capital[{url}]">
    {'<failure message="see /home/alice/log"/>' * wrong}</testcase>
  <testcase classname="geo" name="other"/><testcase name="later"><skipped/></testcase>
</testsuite>''')
sys.exit(wrong)
"""
HANGS = "import os, time; os.fork() or open('pid', 'w').write(str(os.getpid())); time.sleep(600)"


def python(code, *arguments, **keys):
    return {"kind": "command", "command": [sys.executable, "-S", "-c", code, *arguments]} | keys


def writes(text, status=0, **keys):
    code = f"import sys; open(sys.argv[1], 'w').write(sys.argv[2]); sys.exit({status})"
    return python(code, "{out}/results.json", text, **keys)


def has_ended(pid):
    stat = Path(f"/proc/{pid}/stat")
    return not stat.exists() or " Z " in stat.read_text()


def test_junit_cases_are_paired_across_profiles_and_nothing_private_is_public(bench):
    bench.env["SERVER_KEY"] = key = "key-of-the-candidate"
    run = bench.run(
        {
            "incumbent": child(),
            "candidate": child("--fault", "near-miss", "--api-key", key, api_key_env="SERVER_KEY"),
            "step": [python(ASKS_THE_SERVER, "{url}", "{out}")],
        }
    )
    assert run.reasons == [("gate_failed", "candidate")]
    assert "geo.capital[URL]" in run.message("gate_failed")
    assert (run.metric("command.pass_rate"), run.metric("command.regressions")) == (0.5, 1)

    kept = run.bundle / "private" / "harness" / "command" / "candidate"
    files = [path for path in run.bundle.rglob("*") if path.is_file()]
    public = b"".join(path.read_bytes() for path in files if "private" not in path.parts)
    assert hashlib.sha256((kept / "result-1.xml").read_bytes()).hexdigest().encode() in public
    assert b"alice" not in public
    assert (kept / "log.txt").read_text() == f"using {'*' * len(key)}\n"
    assert bench.gate(run.bundle).out == run.out


def test_results_that_show_nothing_fail(bench):
    bench.write("old.xml", "<testsuite><testcase name='a'/></testsuite>")
    steps = {
        "results_missing": python("pass"),
        "results_stale": python("pass", results="old.xml"),
        "results_empty": writes("<testsuite tests='0'/>"),
        "results_unreadable": writes("<testsuite><testcase"),
        "score_missing": writes('{"a": NaN}', scores={"a": "/a"}),
        "harness_failed": writes("<testsuite><testcase name='a'/></testsuite>", status=2),
        "harness_not_started": {"kind": "command", "command": ["./no-such-harness"]},
        "harness_timed_out": python(HANGS, timeout=2),
    }
    run = bench.run({"candidate": child(), "step": [one | {"id": id} for id, one in steps.items()]})
    causes = {one["step"]: one["cause"] for one in bench.show(run.bundle)}
    assert causes == {id: id for id in steps}
    assert {one["step"] for one in run.decision["reasons"]} == set(steps)
    assert has_ended((bench.folder / "pid").read_text())


def test_a_signal_ends_the_harness_and_its_children(bench):
    process, bundle = bench.begin({"candidate": child(), "step": [python(HANGS)]})
    pid = bench.folder / "pid"
    wait_for(lambda: pid.exists() and pid.read_text())
    process.send_signal(signal.SIGTERM)
    assert bench.finish(process, bundle).code == 128 + signal.SIGTERM
    assert has_ended(pid.read_text())


def test_lists_of_ids_become_cases_and_a_vanished_case_blocks(bench):
    bench.write("incumbent.json", {"resolved_ids": ["a", "b"], "unresolved_ids": ["c"]})
    bench.write("candidate.json", {"resolved_ids": ["a", "b"], "unresolved_ids": []})
    step = python(
        "import shutil, sys; shutil.copy(*sys.argv[1:])",
        "{profile}.json",
        "{out}",
        cases={"passed": "/resolved_ids", "failed": "/unresolved_ids"},
    )
    run = bench.run({"incumbent": child(), "candidate": child(), "step": [step]})
    assert run.metric("command.pass_rate", "incumbent") == pytest.approx(2 / 3)
    assert "such as c" in run.message("no_eligible_samples")


def test_a_score_counts_only_through_a_gate(bench):
    campaign = {"candidate": child(), "step": [writes('{"a": [0.5]}', scores={"mine": "/a/0"})]}
    assert "no gate" in bench.run(campaign).message("no_eligible_samples")
    for least, code in [(0.5, 0), (0.6, 1)]:
        gate = {"metric": "command.mine", "at_least": least}
        assert bench.run(campaign | {"gate": [gate]}).code == code


def test_real_lm_eval_results_are_read(bench):
    found = list((SHARED / "fixtures" / "lm-eval").rglob("results_*.json"))
    if not found:
        pytest.skip("needs ../shared/fixtures/lm-eval")
    steps, expected = [], []
    for path in found:
        task, figures = next(iter(json.loads(path.read_text())["results"].items()))
        name = next(name for name in figures if name.startswith("exact_match,"))
        copy = "import shutil, sys; shutil.copy(*sys.argv[1:])"
        scores = {"score": f"/results/{task}/{name}"}
        steps.append(python(copy, str(path), "{out}", id=f"s{len(steps)}", scores=scores))
        expected.append(figures[name])
    run = bench.run({"candidate": child(), "step": steps})
    assert [run.metric(step["id"] + ".score") for step in steps] == pytest.approx(expected)
