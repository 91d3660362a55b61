"""The test server's toy model is the reference for other tests, so its own laws are checked."""

import collections
import json
import math
import urllib.error
import urllib.request

import pytest
from harness import Service

QUESTION = {"role": "user", "content": "Invent a name for a cat."}
GREEDY = {"temperature": 0, "logprobs": True, "top_logprobs": 20}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("toy") / "service", ["--embeddings"]).start()
    yield service
    service.stop()


def post(server, route, **body):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{server.attached()['url']}/{route}", json.dumps(body).encode()) as reply:
        return json.load(reply)


def chat(server, messages=(QUESTION,), **fields):
    return post(server, "chat/completions", messages=messages, **fields)


def text(reply):
    return reply["choices"][0]["message"]["content"]


def positions(reply):
    return reply["choices"][0]["logprobs"]["content"]


@pytest.mark.parametrize("fields", [{}, {"temperature": 0.6}, {"top_p": 0.7}, {"min_p": 0.1}])
def test_draws_follow_the_logprobs(server, fields):
    (first,) = positions(chat(server, max_tokens=1, **GREEDY))
    temperature = fields.get("temperature", 1)
    weights = {}
    for one in first["top_logprobs"]:
        rare = math.exp(one["logprob"] - first["logprob"]) < fields.get("min_p", 0)
        if not rare and sum(weights.values()) < fields.get("top_p", math.inf):
            weights[one["token"]] = math.exp(one["logprob"] / temperature)
    assert len(weights) > 1
    drawn = collections.Counter(
        choice["message"]["content"]
        for seed in range(0, 2048, 128)
        for choice in chat(server, max_tokens=1, n=128, seed=seed, **fields)["choices"]
    )
    if fields.keys() & {"top_p", "min_p"}:
        assert drawn.keys() == weights.keys()
    listed = sum(drawn[token] for token in weights)
    for token, weight in weights.items():
        expected = listed * weight / sum(weights.values())
        assert abs(drawn[token] - expected) < 4 * math.sqrt(expected) + 2


def test_a_continuation_equals_the_generation(server):
    whole = chat(server, **GREEDY)
    assert 80 <= len(positions(whole)) <= 100
    begun = {"role": "assistant", "content": "".join(one["token"] for one in positions(whole)[:9])}
    rest = chat(server, [QUESTION, begun], continue_final_message=True, **GREEDY)
    assert positions(rest) == positions(whole)[9:]
    assert rest["usage"]["prompt_tokens"] == whole["usage"]["prompt_tokens"] + 9


def test_a_seed_repeats_and_a_penalty_changes_greedy_text(server):
    assert text(chat(server, seed=1)) == text(chat(server, seed=1)) != text(chat(server, seed=2))
    plain = text(chat(server, temperature=0, max_tokens=16))
    assert text(chat(server, temperature=0, max_tokens=16, presence_penalty=2)) != plain


def test_the_other_routes_have_the_same_model(server):
    message = post(server, "messages", messages=[QUESTION], temperature=0, max_tokens=8)
    assert message["content"][0]["text"] == text(chat(server, temperature=0, max_tokens=8))

    (written,) = post(server, "completions", prompt="Once", logprobs=1)["choices"]
    prompt = "Once" + written["text"]
    echo = post(server, "completions", prompt=prompt, logprobs=1, echo=True, max_tokens=0)
    scores = echo["choices"][0]["logprobs"]["token_logprobs"]
    assert scores == [None, *written["logprobs"]["token_logprobs"]]

    (pear,) = post(server, "embeddings", input="pear")["data"]
    assert math.hypot(*pear["embedding"]) == pytest.approx(1)


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": -1},
        {"max_tokens": 0},
        {"messages": []},
        {"messages": [{"role": "narrator", "content": "Hi"}]},
        {"messages": [{"role": "user", "content": [{"type": "file", "file": {}}]}]},
        {"tools": [{"type": "custom", "custom": {"name": "grep"}}]},
    ],
)
def test_what_it_cannot_take_is_400(server, fields):
    with pytest.raises(urllib.error.HTTPError, match="400"):
        chat(server, **fields)
