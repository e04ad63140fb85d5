"""What a program makes of a symbolic call."""

from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Any, NamedTuple

from .. import ir
from . import terms, values
from .call import SymbolicCall
from .primitives import TRANSLATIONS
from .terms import Term, all_of, any_of, negate
from .values import Items, Scalar, merge

_OUTPUTS_RULE = "valid.outputs"


class _Scope(NamedTuple):
    """The program's body, or one step of a loop, with what is translated there."""

    names: Mapping[str, Any]
    known: dict[int, tuple[ir.Expr, Any]]
    """By identity, since hashing a tree is slow. Holding it keeps its id unique."""
    steps: dict[object, "_Scope"]
    """Of the loops within it. Those over the same lists share their steps."""


class Outcome(NamedTuple):
    """The conditions under which one rule does each thing."""

    reached: Term
    """The Whens around it hold."""
    failed: Term
    hangs: Term
    broken: Term
    """It failed, and nothing silences it."""
    undecided: Term
    """It hangs, is no `valid` rule, and nothing silences it."""


class Translation:
    """Translates on demand, so asking about one rule costs only that rule."""

    def __init__(self, program: ir.Program, call: SymbolicCall) -> None:
        self.program = program
        self.call = call
        self._bindings: dict[str, ir.Let | ir.Unpack] = {}
        self._checks: dict[str, tuple[ir.Check, tuple[ir.Expr, ...]]] = {}
        self._variables: dict[str, Any] = {}
        self._body = _Scope({}, {}, {})
        for statement, conditions in ir.flatten(program.body):
            if isinstance(statement, ir.Check):
                self._checks[statement.rule] = statement, conditions
            elif isinstance(statement, ir.Let):
                self._bindings[statement.variable.name] = statement
            else:
                self._bindings.update({v.name: statement for v in statement.variables})

    def evaluate(self, expr: ir.Expr) -> Any:
        """A Scalar, Items or Tensor. It may read any name that the body binds."""
        return self._value(expr, self._body)

    def holds(self, condition: ir.Expr) -> Term:
        """The condition is known to be true."""
        return self.evaluate(condition).true

    @cached_property
    def rules(self) -> dict[str, Outcome]:
        """By `Rule.name`, in the program's order."""
        rules = self.program.rules
        states = {rule.name: self._state(rule.name) for rule in rules}
        if _OUTPUTS_RULE in states:
            reached = negate(any_of(states[r.name][1] for r in rules if _is_valid(r)))
            states[_OUTPUTS_RULE] = reached, all_of([reached, self._too_many()]), False
        outcomes = {}
        for rule in rules:
            reached, failed, hangs = states[rule.name]
            heard = negate(
                any_of(states[n][1] for n in rule.silenced_by if n in states)
            )
            undecided = not _is_valid(rule) and all_of([hangs, heard])
            outcomes[rule.name] = Outcome(
                reached, failed, hangs, all_of([failed, heard]), undecided
            )
        return outcomes

    @cached_property
    def well_formed(self) -> Term:
        valid = filter(_is_valid, self.program.rules)
        return negate(any_of(self.rules[rule.name].failed for rule in valid))

    @cached_property
    def unsupported(self) -> Term:
        return any_of(outcome.failed for outcome in self.rules.values())

    @cached_property
    def supported(self) -> Term:
        undecided = (outcome.undecided for outcome in self.rules.values())
        return negate(any_of([self.unsupported, *undecided]))

    def _state(self, rule: str) -> tuple[Term, Term, Term]:
        """Whether the rule is reached, fails and hangs."""
        if rule not in self._checks:
            return False, False, False
        check, conditions = self._checks[rule]
        reached = all_of(map(self.holds, conditions))
        if reached is False:
            return False, False, False
        truth = values.every([self.evaluate(c.condition) for c in check.clauses])
        return reached, all_of([reached, truth.false]), all_of([reached, truth.unknown])

    def _too_many(self) -> Term:
        """The call gives more outputs than there are."""
        counts = [
            merge(
                self.holds(output.present),
                Scalar(1) if output.count is None else self.evaluate(output.count),
                Scalar(0),
            )
            for output in self.program.outputs
        ]
        count = TRANSLATIONS["add"](*counts)
        given = self.call.outputs_given
        surplus = TRANSLATIONS["gt"](Scalar(given), count).true
        return all_of([terms.less(0, given), surplus])

    def _variable(self, variable: ir.Var) -> Any:
        if variable.name not in self._variables:
            statement = self._bindings[variable.name]
            value = self.evaluate(statement.value)
            if isinstance(statement, ir.Unpack):
                names = [bound.name for bound in statement.variables]
                position, zero = names.index(variable.name), values.zero(variable.type)
                fits = terms.equal(value.length, len(names))
                entry = value.entries[position : position + 1] or [zero]
                value = merge(fits, entry[0], zero)
            self._variables[variable.name] = value
        return self._variables[variable.name]

    def _value(self, expr: ir.Expr, scope: _Scope) -> Any:
        if (key := id(expr)) not in scope.known:
            scope.known[key] = expr, self._translate(expr, scope)
        return scope.known[key][1]

    def _translate(self, expr: ir.Expr, scope: _Scope) -> Any:
        match expr:
            case ir.Prim():
                arguments = [self._value(argument, scope) for argument in expr.args]
                if expr.op == "at":
                    arguments.append(values.zero(expr.type))
                return TRANSLATIONS[expr.op](*arguments)
            case ir.Var():
                return scope.names.get(expr.name) or self._variable(expr)
            case ir.Const(value=None):
                return Scalar(values.zero(expr.type).value, True)
            case ir.Const(value=str()):
                return Scalar(self.call.code(expr.value))
            case ir.Const():
                return Scalar(expr.value)
            case ir.Given():
                return Scalar(self.call.given(expr.parameter, expr.kind))
            case ir.Argument():
                return self.call.argument(expr.parameter, expr.type)
            case ir.Fact():
                return self.call.facts[expr.name]
            case ir.Requested():
                return self.call.requested.get((expr.position, expr.field), Scalar(0))
            case ir.Field():
                return getattr(self._value(expr.tensor, scope), expr.field)
            case ir.If():
                return self._choice(expr, scope)
            case ir.ListOf():
                return Items.of(self._value(item, scope) for item in expr.items)
            case ir.Loop():
                return self._loop(expr, scope)

    def _choice(self, expr: ir.If, scope: _Scope) -> Any:
        condition = self._value(expr.condition, scope)
        if condition.unknown is False and terms.is_constant(condition.value):
            return self._value(expr.then if condition.value else expr.otherwise, scope)
        then, otherwise = (self._value(e, scope) for e in (expr.then, expr.otherwise))
        chosen = merge(condition.value, then, otherwise)
        if condition.unknown is False:
            return chosen
        agreed = Scalar(then.value, negate(values.equals(then, otherwise).true))
        return merge(condition.unknown, agreed, chosen)

    def _loop(self, loop: ir.Loop, scope: _Scope) -> Any:
        sources = [self._value(source, scope) for source in loop.sources]
        length = reduce(terms.least, (source.length for source in sources))
        names = [variable.name for variable in loop.variables]
        steps = []
        for index, row in enumerate(zip(*(s.entries for s in sources), strict=False)):
            if (key := (*names, *map(id, sources), index)) not in scope.steps:
                bound = {**scope.names, **dict(zip(names, row, strict=True))}
                scope.steps[key] = _Scope(bound, {}, {})
            inner = scope.steps[key]
            kept = self._value(loop.keep, inner).value
            kept = all_of([terms.less(index, length), kept])
            if kept is not False:
                steps.append((kept, self._value(loop.body, inner)))
        if loop.fold == "list" and loop.keep == ir.TRUE:
            return Items.of((entry for _, entry in steps), length)
        return _fold(loop.fold, steps)


def _is_valid(rule: ir.Rule) -> bool:
    return rule.kind == "valid"


_FOLDS = {
    "all": ("and", True),
    "any": ("or", False),
    "sum": ("add", 0),
    "product": ("mul", 1),
}


def _fold(fold: ir.Fold, steps: list[tuple[Term, Any]]) -> Any:
    if fold == "list":
        return values.filtered(steps)
    if fold in _FOLDS:
        op, neutral = _FOLDS[fold]
        return TRANSLATIONS[op](*(merge(*step, Scalar(neutral)) for step in steps))
    best, started = Scalar(0), False
    for kept, entry in steps:
        best = merge(kept, merge(started, TRANSLATIONS[fold](best, entry), entry), best)
        started = any_of([started, kept])
    return best
