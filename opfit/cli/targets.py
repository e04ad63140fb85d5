import json
from pathlib import Path

import click

from opfit_validators.runtime.errors import printable

from .common import console, spec_option, validators_for


@click.command()
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
@spec_option
def command(style: str, spec: Path | None) -> None:
    """List the targets."""
    validators = validators_for(spec)
    rows = [
        {
            "target": target.name,
            "title": target.title,
            "coverage": "complete" if target.complete else "partial",
            "operators": len(target.listings),
        }
        for target in map(validators.get_target, validators.TARGETS)
    ]
    if style == "json":
        click.echo(json.dumps(rows))
        return
    from rich.table import Column, Table

    table = Table(
        Column("Target", no_wrap=True),
        "Chip",
        "Coverage",
        Column("Operators", justify="right"),
        box=None,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row.values()))
    console().print(table)
