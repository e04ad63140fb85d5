"""The command line of a target's generator."""

import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable

from ._generator import VERDICTS, Generator
from ._variation import Call


def print_lines(vectors: Iterable[Call]) -> None:
    """As JSON Lines. A reader that has had enough, such as `head`, is no error."""
    try:
        for vector in vectors:
            print(json.dumps(vector))
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(generator: Generator) -> None:
    parser = ArgumentParser(
        description=f"Prints test vectors for {generator.target.name} as JSON Lines."
    )
    parser.add_argument("--op", help="only this operator, by any of its names")
    parser.add_argument(
        "--count", type=int, help="this many: the edge cases, then their variations"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the variations")
    parser.add_argument("--expect", choices=VERDICTS, help="only this verdict")
    parser.add_argument(
        "--max-bytes", type=int, help="only calls whose tensors take no more together"
    )
    options = parser.parse_args()
    if (options.count or 0) < 0:
        parser.error("--count can't be negative")
    try:
        vectors = generator.vectors(**vars(options))
    except generator.validators.CallError as error:
        parser.error(str(error))
    for line in generator.unfound(options.op):
        print(line, file=sys.stderr)
    print_lines(vectors)
