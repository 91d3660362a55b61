import pytest
from harness import child, wait_for


def soak(*flags, profile=None, **keys):
    step = {"kind": "soak", "duration": 3, "max_tokens": 16} | keys
    return {"candidate": profile or child(*flags), "step": [step]}


def causes(bench, run):
    return {one["cause"] for one in bench.show(run.bundle, "soak") if not one["passed"]}


def test_a_healthy_server_lasts(bench):
    run = bench.run(soak())
    assert run.code == 0, run
    assert 20 < run.metric("soak.requests") <= 150
    assert (run.metric("soak.errors"), run.metric("soak.restarted")) == (0, 0)
    assert abs(run.metric("soak.host_growth_mib")) < 10
    assert bench.show(run.bundle, "soak")[-1]["case"] == "afterwards"
    assert bench.gate(run.bundle).out == run.out


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("reasoning-degenerates", "loop"),
        ("slows-with-uptime", "slowed_down"),
        ("leaks-memory", "memory_grew"),
    ],
)
def test_a_fault_that_comes_with_uptime_blocks(bench, fault, cause):
    run = bench.run(soak("--fault", fault, duration=5, max_memory_growth=1.3))
    assert run.reasons == [("gate_failed", "unattributed")]
    assert cause in causes(bench, run)


def test_a_stall_behind_a_green_health_check_ends_the_soak_early(bench):
    limits = {"first_token_timeout": 1, "between_tokens_timeout": 1}
    profile = child("--fault", "stall-while-healthy", **limits)
    run = bench.run(soak(profile=profile, duration="1h"))
    assert run.code == 1
    assert "first_token_timeout" in causes(bench, run)


def test_no_allowance_for_errors_excuses_a_dead_engine(bench):
    gate = {"metric": "soak.pass_rate", "at_least": 0.1}
    run = bench.run(soak("--fault", "engine-dies-under-load", duration="1h") | {"gate": [gate]})
    assert run.code == 1
    assert "stopped answering" in run.message("no_eligible_samples")


def test_a_restart_is_noticed(bench):
    server = bench.service().start()
    process, bundle = bench.begin(soak(profile=server.attached(), duration=6, max_rate=2))
    wait_for(server.requests)
    server.stop()
    wait_for(lambda: not server.answers())
    server.start()
    run = bench.finish(process, bundle)
    assert run.code == 1
    assert run.metric("soak.restarted") == 1
