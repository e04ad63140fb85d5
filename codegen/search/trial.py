"""A concrete call, and what the interpreter makes of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from .. import ir
from ..ir.evaluation import Evaluation
from ..ir.interpret import Judgement, conclude
from ..runtime.tensor import DEFAULT_FORMAT, TRAITS
from ..solver import Assignment, Bounds, assignment_of
from ..solver.bounds import expressions
from ..solver.slots import WHOLE_SLICE, call_of
from .subexpressions import ORDERINGS, definitions_of, truth, whole

MAX_OUTPUTS = 32
"""A vector lists its outputs, so a call with more makes a poor one."""

_LAST_RESORTS = {
    "range": False,
    "format": DEFAULT_FORMAT,
    "min": 0,
    "max": 1,
    "shape": 2,
    "real": 1.0,
    "bool": False,
    "text": "",
    "ints": 1,
    "reals": 1,
    "tensors": 2,
    "subscripts": 1,
    **WHOLE_SLICE,
}

_UNQUANTIZED = {"per_axis": False, "zero_point": 0, "scale": 1.0}
_USUAL_TRAITS = {"constant": False, "quantized": True, **_UNQUANTIZED}
_USUAL_INTEGERS = 2**34


class Need(NamedTuple):
    kind: Literal["holds", "quiet", "unmixed"]
    """The rule doesn't fail; isn't reported; or is broken only in a well-formed call."""
    rule: str


class Query(NamedTuple):
    goal: Sequence[ir.Expr]
    needs: Sequence[Need]
    hopes: Sequence[Need] = ()


class Problem:
    """A program, and the calls of it that are searched.

    For vectors, those are the calls that a kernel's test could use. With `every_call`
    none is left out, so that a proof holds for all calls within the bounds.
    """

    def __init__(
        self, program: ir.Program, precision: str = "float32", every_call: bool = False
    ) -> None:
        self.program = program
        self.precision = precision
        self.parameters = {
            parameter.name: parameter for parameter in program.parameters
        }
        self.valid = {rule.name for rule in program.rules if rule.kind == "valid"}
        self.checks = _checks(program.body)
        self.examples = [_given_slots(program, args) for args in program.examples]
        compared = [
            (node.args[0], word.value)
            for node in expressions(program)
            if isinstance(node, ir.Prim)
            for word in node.args[1:]
            if isinstance(word, ir.Const) and word.type == "text" and word.value
        ]
        self.texts = [word for _, word in compared]
        self.formats = [w for s, w in compared if not isinstance(s, ir.Argument)]
        # Wide bounds are slow, but without an example a call may need them to exist.
        bounds = Bounds() if self.examples else Bounds.covering([program])
        # Not all 64 bits, so that a kernel's test, or C, can take every vector.
        constants = (n.value for n in expressions(program) if isinstance(n, ir.Const))
        largest = max((abs(c) for c in constants if type(c) is int), default=0)
        reach = min(max(_USUAL_INTEGERS, 2 * largest), bounds.integer)
        bounds = replace(bounds, integer=reach)
        if every_call:
            bounds = Bounds.covering([program])
        self.bounds = bounds.holding([*self.examples, self.unset])
        self._definitions = definitions_of(program)
        self.sensible = ir.TRUE if every_call else truth("and", *_sensible(program))
        self.every_call = every_call

    def is_length(self, expr: ir.Expr) -> bool:
        """Whether it is a length, or computed from one."""
        nodes = ir.walk(whole(expr).resolved(self._definitions).node)
        return any(isinstance(node, ir.Prim) and node.op == "len" for node in nodes)

    def value(self, slots: Assignment, name: str) -> Any:
        """The slot's value, or a natural one if the call leaves it empty."""
        if name in slots:
            return slots[name]
        path = name.split(".")
        if path[0] == "#facts":
            kinds = {fact.name: fact.type for fact in self.program.facts}
            return 1 if len(path) == 3 and kinds[path[1]] == "int" else False
        if len(path) > 2 and path[-1] in TRAITS:
            output = path[0] == "#outputs" and self.program.outputs[int(path[1])]
            return not output or output.present == ir.TRUE
        if len(path) > 3 and path[-2] in TRAITS:
            return _USUAL_TRAITS[path[-2]]
        if path[0] == "#outputs":
            return ""
        parameter = self.parameters[path[0]]
        if len(path) == 1:
            return parameter.types[0] if parameter.required else self.unset[name]
        if path[1] == "tensors" and path[2:3] not in ([], ["0"]):
            return self.value(slots, ".".join([*path[:2], "0", *path[3:]]))
        if name in self.unset:
            return self.unset[name]
        if path[-1] == "dtype":
            return parameter.deployed or self.precision
        if path[-1] == "text" and parameter.words:
            return parameter.words[0]
        if path[1] == "subscripts" and len(path) == 3:
            return "slice"
        if path[-2] == "ints":
            return slots.get(f"{path[0]}.int", 1)
        return _LAST_RESORTS.get(path[-1], 1.0 if path[1] == "reals" else 1)

    @cached_property
    def unset(self) -> Assignment:
        return _given_slots(self.program, {})

    @property
    def drafts(self) -> list["Trial"]:
        """The examples, filled in; or a call of natural values if there are none."""
        return [self.trial(slots) for slots in self.examples or [{}]]

    def trial(self, slots: Assignment) -> "Trial":
        return Trial(self, call_of([self.program], lambda n: self.value(slots, n)))


class Trial:
    def __init__(self, problem: Problem, call: dict[str, Any]) -> None:
        self.problem = problem
        self.call = call

    @cached_property
    def slots(self) -> Assignment:
        return assignment_of(self.problem.program, self.call)

    @cached_property
    def is_within_bounds(self) -> bool:
        return self.problem.bounds.holding([self.slots]) == self.problem.bounds

    @cached_property
    def machine(self) -> Evaluation:
        return Evaluation(self.problem.program, self.call)

    @cached_property
    def truths(self) -> dict[str, Any]:
        """Of each rule that is reached."""
        return self.machine.run(self.problem.checks)

    @cached_property
    def judgement(self) -> Judgement:
        return conclude(self.problem.program, self.machine, self.truths)

    @cached_property
    def failed(self) -> set[str]:
        """Reported or not."""
        return {name for name, held in self.truths.items() if held is False}

    @cached_property
    def reported(self) -> set[str]:
        return {*self.judgement.broken, *self.judgement.undecided}

    @cached_property
    def is_sensible(self) -> bool:
        return self.meets([self.problem.sensible])

    def answers(self, query: Query) -> bool:
        return (
            self.meets(query.goal)
            and self.is_sensible
            and all(map(self.has, query.needs))
        )

    def has(self, need: Need) -> bool:
        if need.kind == "quiet":
            return need.rule not in self.reported
        if need.kind == "holds":
            return need.rule not in self.failed
        return need.rule not in self.judgement.broken or self.is_well_formed

    @property
    def is_well_formed(self) -> bool:
        return self.failed.isdisjoint(self.problem.valid)

    def meets(self, conditions: Iterable[ir.Expr]) -> bool:
        return self.machine.meets(conditions)


def _checks(body: tuple[ir.Statement, ...]) -> tuple[ir.Statement, ...]:
    return tuple(
        ir.When(s.condition, _checks(s.body)) if isinstance(s, ir.When) else s
        for s in body
        if isinstance(s, ir.Check | ir.When)
    )


def _given_slots(program: ir.Program, args: dict[str, Any]) -> Assignment:
    """Without the traits that are left out, so that those take their usual values."""
    return {
        slot: value
        for slot, value in assignment_of(program, {"args": args}).items()
        if value or slot.count(".") < 2 or slot.rpartition(".")[2] not in TRAITS
    }


def _real_quantization(program: ir.Program, trait: Callable[[str], ir.Expr]) -> ir.Expr:
    """A tensor's traits are such as a model could have."""
    odd = []
    if "quantized" in program.traits:
        differ = (
            truth("ne", trait(name), ir.Const(value, TRAITS[name]))
            for name, value in _UNQUANTIZED.items()
            if name in program.traits and name != "per_axis"
        )
        stated = [*differ, *[trait("per_axis")] * ("per_axis" in program.traits)]
        if stated:
            odd.append(
                truth("and", truth("not", trait("quantized")), truth("or", *stated))
            )
    limits_scales = any(
        isinstance(node, ir.Prim)
        and node.op in ORDERINGS
        and any(arg.type == "real" for arg in node.args)
        for node in expressions(program)
    )
    if "scale" in program.traits and not limits_scales:
        odd.append(truth("le", trait("scale"), ir.Const(0, "int")))
    return truth("not", truth("surely", truth("or", *odd))) if odd else ir.TRUE


def _of_real_tensors(program: ir.Program) -> Iterator[ir.Expr]:
    def of_argument(tensor: ir.Expr) -> ir.Expr:
        return _real_quantization(program, lambda n: ir.Field(tensor, n, TRAITS[n]))

    def of_output(position: int) -> ir.Expr:
        return _real_quantization(
            program, lambda n: ir.Requested(position, n, TRAITS[n])
        )

    yield from map(of_output, range(len(program.outputs)))
    entry = ir.Var("#tensor", "tensor")
    for parameter in program.parameters:
        if "tensor" in parameter.types:
            yield of_argument(ir.Argument(parameter.name, "tensor"))
        if "tensors" in parameter.types:
            source = ir.Argument(parameter.name, "tensors")
            yield ir.Loop(
                "all", (entry,), (source,), ir.TRUE, of_argument(entry), "bool"
            )


def _sensible(program: ir.Program) -> list[ir.Expr]:
    """What no rule asks for, but a test needs: ranges that fit, and few outputs."""
    conditions = [
        truth("surely", truth("le", output.count, ir.Const(MAX_OUTPUTS, "int")))
        for output in program.outputs
        if output.count
    ]
    for parameter in program.parameters:
        if "tensor" in parameter.types:
            tensor = ir.Argument(parameter.name, "tensor")
            dtype = (ir.Field(tensor, "dtype", "dtype"),)
            low, high = (ir.Prim(op, dtype, "int") for op in ("type_min", "type_max"))
            beyond = truth(
                "or",
                truth("lt", ir.Field(tensor, "min", "int"), low),
                truth("gt", ir.Field(tensor, "max", "int"), high),
            )
            misfit = truth("and", truth("surely", beyond), truth("lt", low, high))
            conditions.append(truth("not", misfit))
    return [*conditions, *(_of_real_tensors(program) if program.traits else ())]
