"""Puts what an engine reads of a model into the hub's cache. A mirror may not list its files."""

import contextlib
import sys

from huggingface_hub import errors, hf_hub_download

NEEDED = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
OPTIONAL = [
    "added_tokens.json",
    "chat_template.json",
    "generation_config.json",
    "merges.txt",
    "preprocessor_config.json",
    "processor_config.json",
    "special_tokens_map.json",
    "vocab.json",
]

for name in NEEDED:
    hf_hub_download(sys.argv[1], name)
for name in OPTIONAL:
    with contextlib.suppress(errors.EntryNotFoundError):
        hf_hub_download(sys.argv[1], name)
