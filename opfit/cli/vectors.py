from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

import opfit_vectors
from opfit_vectors import MAX_BYTES, VERDICTS, Generator

from ..specs import find_target, load_validators
from .common import InputError, find_operator, progress_bar, spec_option, target_option
from .outputs import Outputs


@click.command()
@target_option
@click.option("--op", help="Only this operator, by any of its names.")
@click.option(
    "--count",
    type=click.IntRange(min=0),
    metavar="N",
    help="Print this many: the edge cases, then their variations. [default: every edge case]",
)
@click.option("--seed", default=0, metavar="S", help="Gives other variations.")
@click.option("--expect", type=click.Choice(VERDICTS), help="Only this verdict.")
@click.option(
    "--max-bytes",
    type=click.IntRange(min=0),
    metavar="N",
    help="Only calls whose tensors, outputs included, take no more together.",
)
@click.option(
    "--arrays",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help=f"Write random data as .npz, for each call up to --max-bytes or else {MAX_BYTES}.",
)
@spec_option
def command(
    target: str,
    op: str | None,
    count: int | None,
    seed: int,
    expect: str | None,
    max_bytes: int | None,
    arrays: Path | None,
    spec: Path | None,
) -> None:
    """Print test vectors as JSON Lines: calls with `expect` and `breaks`."""
    validators = load_validators(spec)
    found = find_target(validators, target)
    name = None if op is None else find_operator(found, op)
    if arrays and not find_spec("numpy"):
        raise InputError("--arrays needs NumPy: pip install 'opfit[arrays]'")
    generator = Generator(validators, found.name, edge_folder(spec, found.name))
    vectors = generator.vectors(name, count, seed, expect=expect, max_bytes=max_bytes)
    for line in generator.unfound(name):
        click.echo(line, err=True)
    if arrays:
        cap = MAX_BYTES if max_bytes is None else max_bytes
        vectors = _with_arrays(vectors, arrays, seed, cap)
    opfit_vectors.print_lines(vectors)


def edge_folder(spec: Path | None, target: str) -> Path:
    """Where the target's edge vectors are. Those of a user's specs are found now."""
    if spec is None:
        return Path(opfit_vectors.__file__).parent
    from opfit_codegen.generate import cached_output

    with progress_bar() as report:
        out = cached_output(spec, ["vectors"], report, target)
    return out / "vectors" / "opfit_vectors"


def _with_arrays(
    vectors: Iterable[dict[str, Any]], folder: Path, seed: int, cap: int
) -> Iterator[dict[str, Any]]:
    import numpy

    too_large = 0
    for vector in vectors:
        if opfit_vectors.size_in_bytes(vector) > cap:
            too_large += 1
            yield vector
            continue
        file = folder / f"{vector['id']}.npz"
        file.parent.mkdir(parents=True, exist_ok=True)
        with Outputs([]).open(file) as stream:
            numpy.savez(stream, **opfit_vectors.arrays(vector, seed, cap))
        yield {**vector, "arrays": str(file)}
    if too_large:
        click.echo(f"{too_large} above {cap} bytes got no arrays", err=True)
