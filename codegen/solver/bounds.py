"""How far a search reaches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .. import ir
from .slots import Assignment, assignment_of, is_structural

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_LONGEST_COVERED = 12
_BOUND_OF = {
    "shape": "rank",
    "ints": "length",
    "reals": "length",
    "tensors": "tensors",
    "subscripts": "subscripts",
}


@dataclass(frozen=True)
class Bounds:
    """Dimensions are known and outputs' shapes left out; facts and ranges may be either."""

    rank: int = 5
    length: int = 5
    """Of a list of numbers."""
    tensors: int = 3
    subscripts: int = 2
    integer: int = 2**63 - 1

    def __str__(self) -> str:
        return (
            f"known shapes of rank up to {self.rank}, and lists of up to {self.length}"
            f" numbers, {self.tensors} tensors or {self.subscripts} subscripts"
        )

    @classmethod
    def covering(cls, programs: Sequence[ir.Program]) -> "Bounds":
        """The defaults, raised to one past each short length that the programs name."""
        longest = max(
            (
                length + 1
                for program in programs
                for length in _named_lengths(program)
                if length < _LONGEST_COVERED
            ),
            default=0,
        )
        examples = [assignment_of(p, {"args": e}) for p in programs for e in p.examples]
        return cls(max(cls.rank, longest), max(cls.length, longest)).holding(examples)

    def holding(self, calls: Iterable[Assignment]) -> "Bounds":
        """Raised as far as these calls need."""
        raised = asdict(self)
        for call in calls:
            for slot, value in call.items():
                if is_structural(slot) and isinstance(value, int):
                    bound = _BOUND_OF[slot.rpartition(".")[2]]
                    raised[bound] = max(raised[bound], value)
        return Bounds(**raised)

    @classmethod
    def common(cls, programs: Sequence[ir.Program]) -> "Bounds":
        """What is covered of all the programs, if each is searched alone."""
        each = (cls.covering([program]) for program in programs)
        return min(each, key=lambda bounds: bounds.rank, default=cls())


def expressions(program: ir.Program) -> Iterator[ir.Expr]:
    """Every node that the rules read."""
    for statement, conditions in ir.flatten(program.body):
        if isinstance(statement, ir.Check):
            roots = [*conditions, *(clause.condition for clause in statement.clauses)]
        else:
            roots = [statement.value]
        for root in roots:
            yield from ir.walk(root)


def _named_lengths(program: ir.Program) -> Iterable[Any]:
    lengths = {
        statement.variable
        for statement, _ in ir.flatten(program.body)
        if isinstance(statement, ir.Let) and _is_length(statement.value)
    }
    for node in expressions(program):
        if isinstance(node, ir.Prim) and node.op in _COMPARISONS:
            for subject, bound in (node.args, node.args[::-1]):
                if (
                    isinstance(bound, ir.Const)
                    and isinstance(bound.value, int)
                    and (_is_length(subject) or subject in lengths)
                ):
                    yield bound.value


def _is_length(expr: ir.Expr) -> bool:
    return isinstance(expr, ir.Prim) and expr.op == "len"
