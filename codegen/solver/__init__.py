"""The IR in z3: ask for a call that meets a condition, or learn that there is none.

    call = SymbolicCall([program], Bounds.covering([program]))
    meaning = Translation(program, call)
    answer = Session(call, meaning.well_formed).check(meaning.rules["kernel"].broken)
    if answer.status == "sat":
        return answer.call

That leaves every kind, rank and length to the solver, so "unsat" holds for all calls
within the bounds (`str(bounds)` states them). A call that is given a structure, such as
that of an example, solves more quickly. Programs of one operator may share a call, each
with its own Translation.

A term is a formula over the call's variables, or a Python constant where it folded to
one. Combine terms with `all_of`, `any_of`, `negate`, `equal` and the rest of `terms`.

The translation is exact, except that `scale` may round either way where a product of
doubles is inexact. So "unsat" always holds, and a model is worth confirming with the
interpreter.
"""

from .bounds import Bounds
from .call import SymbolicCall
from .session import EFFORT, Answer, Session
from .slots import Assignment, assignment_of, structure_of
from .terms import Term, all_of, any_of, equal, negate
from .translate import Outcome, Translation
from .values import Items, Scalar

__all__ = [
    "EFFORT",
    "Answer",
    "Assignment",
    "Bounds",
    "Items",
    "Outcome",
    "Scalar",
    "Session",
    "SymbolicCall",
    "Term",
    "Translation",
    "all_of",
    "any_of",
    "assignment_of",
    "equal",
    "negate",
    "structure_of",
]
