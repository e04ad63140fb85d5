import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opfit_validators.runtime.errors import printable

from ..specs import load_validators
from .call_files import Entry, read_calls
from .common import InputError, exit_status, spec_option

if TYPE_CHECKING:
    from opfit_validators import Result, Tensor

_COLOURS = {
    "supported": "green",
    "unsupported": "red",
    "undecided": "yellow",
    "unlisted": "magenta",
}
_UNREAD = "not judged"
_OUTPUTS_SHOWN = 4
_PROGRESS_EVERY = 20_000


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json"]),
    default="text",
    help="json prints one line for each call.",
)
@spec_option
def command(files: tuple[str, ...], style: str, spec: Path | None) -> None:
    """Judge calls: a JSON object, a JSON list or JSON Lines. `-` is standard input.

    Exits 0 if all are supported, 1 if one is unsupported, 3 if one is undecided or
    unlisted, and 2 if one couldn't be judged.
    """
    validators = load_validators(spec)
    counts: Counter[str] = Counter()
    for file in files:
        name = "<stdin>" if file == "-" else printable(file)
        for line, call, error in _entries(file):
            try:
                result = None if error else validators.validate(call)
            except validators.CallError as refusal:
                error = str(refusal)
            if error or not result:
                place = f"{name}:{line}" if line else name
                click.echo(f"{place}: error: {printable(error)}", err=True)
                counts[_UNREAD] += 1
                continue
            counts[result.verdict] += 1
            if style == "json":
                sys.stdout.write(result.json_line(call.get("id")))
            else:
                click.echo(_describe(f"{name}:{line}", call, result))
    sys.stdout.flush()
    if counts.total() > 1:
        tally = ", ".join(
            f"{count} {verdict}" for verdict, count in counts.most_common()
        )
        click.echo(f"{counts.total()} calls: {tally}", err=True)
    raise SystemExit(InputError.exit_code if counts[_UNREAD] else exit_status(counts))


def _entries(file: str) -> Iterator[Entry]:
    try:
        with click.open_file(file, "r", "utf-8-sig", "surrogateescape") as stream:
            shows = sys.stderr.isatty() and not sys.stdout.isatty()
            yield from read_calls(_with_progress(stream) if shows else stream)
    except OSError as error:
        yield Entry(0, error=error.strerror or str(error))


def _with_progress(lines: Iterator[str]) -> Iterator[str]:
    """Counts the lines of a long input."""
    for number, line in enumerate(lines, 1):
        yield line
        if number == _PROGRESS_EVERY:
            with click.progressbar(
                lines,
                label="Lines",
                show_pos=True,
                file=sys.stderr,
                update_min_steps=1000,
            ) as bar:
                bar.update(number)
                yield from bar


def _describe(place: str, call: dict[str, Any], result: "Result") -> str:
    label = "" if call.get("id") is None else f"{call['id']}: "
    verdict = click.style(result.verdict, fg=_COLOURS[result.verdict], bold=True)
    outputs = [_tensor(output) for output in result.outputs]
    outputs[_OUTPUTS_SHOWN:] = ["..."] * (len(outputs) > _OUTPUTS_SHOWN)
    arrow = f" -> {', '.join(outputs)}" if any(outputs) else ""
    what = printable(f"{label}{call['op']} on {call['target']}{arrow}")
    lines = [f"{place}: {verdict}: {what}"]
    for finding in result.findings:
        if finding.verdict == "unlisted":
            lines.append(f"  {printable(finding.message)}")
            continue
        doubt = "undecided: " * (finding.verdict != result.verdict)
        lines.append(f"  {doubt}{printable(finding.message)}")
        origin = printable(f"{finding.rule}, {finding.basis}; {finding.source}")
        lines.append(click.style(f"    {origin}", dim=True))
        if finding.hint:
            lines.append(f"    {printable(finding.hint)}")
    return "\n".join(lines)


def _tensor(tensor: "Tensor") -> str:
    dims = ", ".join("?" if dim is None else str(dim) for dim in tensor.shape or ())
    shape = "" if tensor.shape is None else f"[{dims}]"
    return f"{tensor.dtype or ''}{shape} {tensor.format or ''}".strip()
