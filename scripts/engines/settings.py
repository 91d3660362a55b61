"""Prints the flags and variables of the engine in whose environment it runs, one to a line.

A line has how many values it takes (0, 1 or +), and then its spellings.
"""

import argparse
import sys
from collections.abc import Iterable


def of_vllm(parser: argparse.ArgumentParser) -> tuple[argparse.ArgumentParser, Iterable[str]]:
    from vllm import envs
    from vllm.entrypoints.cli.serve import make_arg_parser
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    return make_arg_parser(FlexibleArgumentParser(parser.prog)), envs.environment_variables


def of_sglang(parser: argparse.ArgumentParser) -> tuple[argparse.ArgumentParser, Iterable[str]]:
    from sglang.srt.environ import Envs
    from sglang.srt.server_args import ServerArgs

    ServerArgs.add_cli_args(parser)
    return parser, vars(Envs)


engine = sys.argv[1]
parser, variables = {"vllm": of_vllm, "sglang": of_sglang}[engine](argparse.ArgumentParser(engine))
for action in parser._actions:
    if action.option_strings and action.dest != "help":
        values = "0" if action.nargs in (0, "?") else "+" if action.nargs in ("+", "*") else "1"
        print(values, *action.option_strings)
for name in variables:
    if name.startswith(engine.upper() + "_"):
        print(1, f"${name}")
