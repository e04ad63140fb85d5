"""Searches for calls that two programs judge differently."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from .. import ir
from ..ir import build
from ..ir.interpret import judge
from ..search.inquiry import Conditions, Inquiry
from ..solver.conditions import output_count, surely
from .alike import rules_alike
from .pair import POSITION, Incomparable, Side, join, reading

Call = dict[str, Any]
Topic = Literal["rule", "argument", "outputs", "name"]
_AIM = "#aim"


class Candidate(NamedTuple):
    topic: Topic
    subject: str
    side: int
    """Which of the two has the rule, or lacks the name."""
    calls: list[Call]
    """One of them should show the difference. There are none if the search gave up."""
    reason: str = ""


def find_candidates(programs: tuple[ir.Program, ir.Program]) -> list[Candidate]:
    a, b = programs
    spellings = [{s.name: s for s in program.spellings} for program in programs]
    shared = [name for name in spellings[0] if name in spellings[1]]
    plain = [
        name
        for name in shared
        if not any(own[name].defaults or own[name].renames for own in spellings)
    ]
    base = [*plain, *[a.name] * (a.name == b.name)][:1]
    varied = [
        name
        for name in shared
        if not base
        or dict(spellings[0][name].defaults) != dict(spellings[1][name].defaults)
    ]
    candidates: dict[tuple[Any, ...], Candidate] = {}
    for name in (*base, *varied):
        for candidate in _under_name(_spelt(a, name), _spelt(b, name), name):
            candidates.setdefault((*candidate[:3], bool(candidate.calls)), candidate)
    return [*candidates.values(), *_names(a, b, 1), *_names(b, a, 0)]


def _spelt(program: ir.Program, name: str) -> ir.Program:
    """With the defaults that go with one of its names."""
    defaults = dict(d for s in program.spellings if s.name == name for d in s.defaults)
    parameters = (
        (
            replace(p, default=defaults[p.name], required=False)
            if defaults.get(p.name) is not None
            else p
        )
        for p in program.parameters
    )
    return replace(program, parameters=tuple(parameters))


def _meaning(program: ir.Program) -> tuple[Any, ...]:
    return (
        {parameter.name: reading(parameter) for parameter in program.parameters},
        program.body,
        program.outputs,
        [rule.kind for rule in program.rules],
    )


def _under_name(a: ir.Program, b: ir.Program, name: str) -> Iterator[Candidate]:
    if _meaning(a) == _meaning(b):
        return
    try:
        search = _Search(a, b, name)
    except Incomparable as error:
        yield Candidate("argument", "", 0, [], f"anything, because {error}")
        return
    yield from search.rules(0)
    yield from search.rules(1)
    yield from search.outputs()


class _Search:
    def __init__(self, a: ir.Program, b: ir.Program, name: str) -> None:
        joint, *self._sides = join(a, b)
        self._programs = a, b
        self._alike = rules_alike(*self._sides)
        self._name = name
        self._inquiry = Inquiry(joint)
        self._passes = [
            {f"{n} {rule}": build.negate(when) for rule, when in side.fails.items()}
            for n, side in enumerate(self._sides)
        ]
        self._supports = [
            {f"{n} supports": build.all_of(side.succeeds.values())}
            for n, side in enumerate(self._sides)
        ]
        # Calls near one that both support differ in little but the rule at issue.
        common = self._inquiry.nearest(self._supports[0] | self._supports[1]).call
        self._seeds = [common] if common else []

    def rules(self, strict: int) -> Iterator[Candidate]:
        """For each rule of one side, a call that fares better on the other."""
        side = self._sides[strict]
        passes, supports = self._passes[1 - strict], self._supports[1 - strict]
        for rule, fails in side.fails.items():
            if rule in self._alike[strict]:
                continue
            heard = {
                key: self._passes[strict][key]
                for silencer in _silencers(side, rule)
                if (key := f"{strict} {silencer}") in self._passes[strict]
            }
            hinders = build.negate(side.succeeds[rule])
            worse = build.any_of([fails, build.all_of([hinders, *supports.values()])])
            answer = self._inquiry.exists({_AIM: worse, **passes, **heard})
            if answer.status == "unsat":
                continue
            rest = {
                n: c for n, c in self._passes[strict].items() if n != f"{strict} {rule}"
            }
            clearest = [
                {_AIM: fails, **supports, **rest},
                {_AIM: fails, **supports, **heard},
                {_AIM: worse, **passes, **heard},
            ]
            calls = self._first(clearest) if answer.call else []
            argument = rule.removeprefix("argument ")
            yield Candidate(
                "rule" if argument == rule else "argument", argument, strict, calls
            )

    def outputs(self) -> Iterator[Candidate]:
        """A call may give its outputs' shapes, so those that are inferred count too."""
        differ = _outputs_differ(*(side.program for side in self._sides))
        conditions = {_AIM: differ, **self._passes[0], **self._passes[1]}
        if self._inquiry.exists(conditions).status == "unsat":
            return
        calls = [
            {**call, "outputs": outputs}
            for call in self._first([conditions])
            for program in self._programs
            for outputs in _stated_outputs(program, call)
        ]
        yield Candidate("outputs", "", 0, calls)

    def _first(self, choices: Sequence[Conditions]) -> list[Call]:
        for conditions in choices:
            if call := self._inquiry.nearest(conditions, *self._seeds).call:
                return [{"op": self._name, **call}]
        return []


def _silencers(side: Side, rule: str) -> list[str]:
    if rule.startswith("argument "):
        return []
    unread = [name for name in side.fails if name.startswith("argument ")]
    return unread + [
        n for r in side.program.rules if r.name == rule for n in r.silenced_by
    ]


def _outputs_differ(a: ir.Program, b: ir.Program) -> ir.Expr:
    if [bool(o.count) for o in a.outputs] != [bool(o.count) for o in b.outputs]:
        return ir.TRUE
    ways = [surely(build.prim("ne", output_count(a), output_count(b)))]
    for first, second in zip(a.outputs, b.outputs, strict=True):
        if first.shape and second.shape:
            unlike = surely(build.negate(build.same(first.shape, second.shape)))
        else:
            unlike = ir.Const(bool(first.shape or second.shape), "bool")
        if first.count:
            above = build.prim("ge", POSITION, build.integer(0))
            below = build.prim("lt", POSITION, first.count)
            unlike = surely(build.all_of([above, below, unlike]))
        alone = build.negate(second.present)
        ways.append(
            build.choose(first.present, build.any_of([alone, unlike]), second.present)
        )
    return build.any_of(ways)


def _stated_outputs(program: ir.Program, call: Call) -> Iterator[list[Call]]:
    """The shapes that the program infers, and two guesses where it infers none."""
    asked = dict(enumerate(call.get("outputs", ())))
    inferred = judge(program, call).outputs
    for guess in ([], [1]):
        yield [
            {**asked.get(n, {}), "shape": guess if o.shape is None else list(o.shape)}
            for n, o in enumerate(inferred)
        ]


def _names(own: ir.Program, other: ir.Program, side: int) -> Iterator[Candidate]:
    """The names, and the names' words for arguments, that only the first has."""
    known = {spelling.name: spelling for spelling in other.spellings}
    for spelling in own.spellings:
        name = spelling.name
        if name not in known:
            yield from _accepted(own, name, Candidate("name", name, side, []))
            continue
        for word, parameter in spelling.renames:
            if (word, parameter) not in known[name].renames:
                candidate = Candidate("argument", word, side, [])
                yield from _accepted(own, name, candidate, parameter)


def _accepted(
    program: ir.Program, name: str, candidate: Candidate, parameter: str = ""
) -> Iterator[Candidate]:
    """The candidate, with a call by this name, and with its subject for the parameter."""
    program = _spelt(program, name)
    joint, side, _ = join(program, program)
    conditions = {rule: build.negate(when) for rule, when in side.fails.items()}
    renamed = [p for p in program.parameters if p.name == parameter]
    for found in renamed:
        conditions[_AIM] = build.any_of(ir.Given(parameter, t) for t in found.types)
    inquiry = Inquiry(joint)
    answer = inquiry.nearest({**conditions, **side.succeeds})
    answer = answer if answer.call else inquiry.nearest(conditions)
    if answer.call:
        args = dict(answer.call["args"])
        for found in renamed:
            args[candidate.subject] = args.pop(parameter, found.default)
        candidate = candidate._replace(
            calls=[{"op": name, **answer.call, "args": args}]
        )
    if answer.status != "unsat":
        yield candidate
