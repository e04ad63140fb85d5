"""Wrong specs, made by editing the text of right ones, to score vectors with.

It shares no code with the search, whose aims come from the IR.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from random import Random
from typing import NamedTuple

from opfit_codegen import ir
from opfit_codegen.base.diagnostics import SpecError
from opfit_codegen.diff.pair import join
from opfit_codegen.ir import build
from opfit_codegen.ir.interpret import judge
from opfit_codegen.lower.compile import compile_spec
from opfit_codegen.lower.program import lower_program
from opfit_codegen.lower.suspects import Suspects
from opfit_codegen.search.inquiry import Inquiry
from opfit_codegen.syntax import model
from opfit_codegen.syntax.parse import parse, read_folder
from opfit_codegen.syntax.resolve import Namespace

_PROSE = re.compile(r'#[^\n]*|"(?:[^"\\]|\\.)*"')
_DECLARATION = re.compile(r"^[a-z]", re.M)
_DTYPE = r"\b(?:u?int\d+|b?float\d+|bool)\b"
_SWAPS = {
    "<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "==",
    "and": "or", "or": "and", "+": "-", "-": "+", "*": "+", "//": "*",
}  # fmt: skip
EDITS = {
    "A number moved by one": (
        r"(?<![\w-])(?<!\d\.)\d+\b(?!\.\d)",
        lambda old: [str(int(old) - 1), str(int(old) + 1)],
    ),
    "A comparison changed": (r"(?<= )([<>]=?|[=!]=)(?=\s)", lambda old: [_SWAPS[old]]),
    "An operator changed": (r"(?<= )(and|or|[-+*]|//)(?=\s)", lambda o: [_SWAPS[o]]),
    "A dtype replaced": (_DTYPE, lambda old: ["int16" if old == "int8" else "int8"]),
    "A member, subject or clause dropped": (
        r"(?<=[{:] )[\w.]+, |(?<=\{)[\w.]+, |(?<=, )[\w.]+(?=\})|; [^;\n]+(?=[;\n])",
        lambda old: [""],
    ),
}


class Mutant(NamedTuple):
    kind: str
    text: str
    right: ir.Program
    wrong: ir.Program


def mutants(folder, seed=0):
    """In random order: each edit of a chip's limits, in one operator that it changes."""
    chance, files = Random(seed), read_folder(folder)
    users = defaultdict(list)
    for target in compile_spec(files).targets:
        for program in target.programs:
            for rule in program.rules:
                if rule.kind != "valid":
                    users[rule.at.file.name, rule.at.line].append((target, program))
    edits = [(file, *edit) for file in files for edit in _edits(file.source, users)]
    chance.shuffle(edits)
    for file, kind, found, new, line in edits:
        text = file.source.text
        target, right = chance.choice(users[file.source.name, line])
        edited = text[: found.start()] + new + text[found.end() :]
        changed = parse(replace(file.source, text=edited))
        wrong = _lowered([changed if f is file else f for f in files], target, right)
        if wrong and not changed.faults and wrong.body != right.body:
            place = f"{file.source.name}:{text.count(chr(10), 0, found.start()) + 1}"
            what = f"{target.name}.{right.name}: {place}: {found[0]!r} to {new!r}"
            yield Mutant(kind, what, right, wrong)


def _edits(source, users):
    """Each with the line of the nearest rule in its declaration."""
    code = _PROSE.sub(lambda prose: re.sub(r"[^\n]", "@", prose[0]), source.text)
    starts = [code.count("\n", 0, d.start()) + 1 for d in _DECLARATION.finditer(code)]
    ruled = sorted(line for name, line in users if name == source.name)
    for kind, (pattern, replacements) in EDITS.items():
        for found in re.finditer(pattern, code):
            line = code.count("\n", 0, found.start()) + 1
            first = max(start for start in starts if start <= line)
            last = min((start for start in starts if start > line), default=len(code))
            if near := [rule for rule in ruled if first <= rule < last]:
                nearest = min(near, key=lambda rule: abs(rule - line))
                yield from ((kind, found, n, nearest) for n in replacements(found[0]))


def _lowered(files, target, program):
    namespace = Namespace(files)
    with suppress(SpecError):
        limits = namespace.limits_of(namespace.find(model.Target, target.name)[0])
        operator = namespace.find(model.Operator, program.operator)
        return lower_program(*operator, Suspects(), target, limits)
    return None


def is_noticed(mutant, calls):
    """Whether a call gets another verdict, or breaks other rules."""

    def answer(program, call):
        judgement = judge(program, call)
        return judgement.verdict, judgement.broken

    return any(answer(mutant.right, c) != answer(mutant.wrong, c) for c in calls)


def changes_a_verdict(mutant):
    """The solver's "sat", "unsat" or "unknown"."""
    joint, *sides = join(mutant.right, mutant.wrong)
    inquiry, statuses = Inquiry(joint), set()
    for lax, strict in (sides, sides[::-1]):
        passes = {rule: build.negate(fails) for rule, fails in lax.fails.items()}
        for given, aims in (
            (passes, strict.fails.values()),
            (lax.succeeds, map(build.negate, strict.succeeds.values())),
        ):
            statuses.add(inquiry.exists({"#aim": build.any_of(aims), **given}).status)
            if "sat" in statuses:
                return "sat"
    return "unknown" if "unknown" in statuses else "unsat"
