"""The test server behind flags whose harm a bisection must find. It ignores --a to --h."""

import os
import runpy
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "server"
OWN = {f"--{letter}" for letter in "abcdefgh"} | {"--left", "--right", "--needy", "--helper"}

# As the guide's llama-server takes them.
for flag in {"-ctk", "-ctv", "-fa"} & set(sys.argv):
    at = sys.argv.index(flag)
    is_harmful = sys.argv[at : at + 2] == ["-ctk", "q4_0"]
    sys.argv[at : at + 2] = ["--fault", "system-prompt-lost"] * is_harmful

given = OWN & set(sys.argv)
sys.argv = [word for word in sys.argv if word not in OWN]
if "--needy" in given and "--helper" not in given:
    sys.exit("--needy needs --helper")
if {"--left", "--right"} <= given or "--needy" in given or os.environ.get("LOSE_SYSTEM"):
    sys.argv += ["--fault", "system-prompt-lost"]
if given and any(Path(word, "load-slowly").exists() for word in sys.argv):
    sys.argv += ["--load-seconds", "600"]
sys.path.insert(0, str(FOLDER))
runpy.run_path(str(FOLDER / "serve.py"), run_name="__main__")
