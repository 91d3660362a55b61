"""Renews captured/, which CI's tests read in the place of the engines."""

import json
import os
import re
import subprocess
from pathlib import Path

from harness import ROOT
from served import MODEL, installed

FOLDER = Path(__file__).parent / "captured"
TALE = {"model": MODEL, "messages": [{"role": "user", "content": "Invent a strange tale."}]}
STREAM = {"stream": True, "stream_options": {"include_usage": True}}
CHATS = {
    "chat": TALE | {"max_tokens": 4, "temperature": 0},
    "stream": TALE | STREAM | {"max_tokens": 4, "temperature": 0},
    "hot": TALE | {"max_tokens": 6, "temperature": 2, "logprobs": True, "top_logprobs": 3},
    "too_long": TALE | {"max_tokens": 4000},
}
PAGES = {
    "vllm": {"models": "/v1/models", "version": "/version", "metrics": "/metrics"},
    "sglang": {
        "models": "/v1/models",
        "version": "/server_info",
        "loads": "/v1/loads?include=core",
    },
}


def keep(engine, name, text):
    (FOLDER / engine).mkdir(exist_ok=True)
    text = re.sub(r"(?<![\w/])/(root|home|tmp|var)/[^\s\"']*", "/path", text)
    (FOLDER / engine / name).write_text(text)


def shortened(path, text):
    if path == "/metrics":
        return "".join(re.findall(r"(?m)^vllm:(?:num_req|kv_cache_usage|cache_config).*\n", text))
    if path == "/server_info":
        wanted = re.compile("version|max_.*(len|tokens)|context_length")
        return json.dumps({key: one for key, one in json.loads(text).items() if wanted.match(key)})
    return text


def settings_of(name):
    """By its own argument parser."""
    command = [installed(name) / "bin/python", ROOT / "scripts/engines/settings.py", name]
    env = os.environ | {"VLLM_LOGGING_LEVEL": "ERROR", "SGLANG_USE_CPU_ENGINE": "1"}
    return subprocess.check_output(command, text=True, env=env)


def capture(engine):
    for name, path in PAGES[engine.name].items():
        status, text = engine.fetch(path)
        assert status == 200, path
        keep(engine.name, name, shortened(path, text))
    for name, body in CHATS.items():
        status, text = engine.fetch("/v1/chat/completions", body)
        assert status == (400 if name == "too_long" else 200), text
        keep(engine.name, name, text)
