"""IR expressions as Python.

A condition has two forms. `test` is plain Python that is truthy only if the condition
is known to hold, which is all that a passing call pays for. `value` is exact: True,
False or unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ... import ir
from ...ir import build
from ...ir.uncertainty import Uncertainty
from ...runtime.tensor import DEFAULT_FORMAT, TRAITS
from .names import identifier, literal, sequence

_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGNED, _ATOM = range(9)
_INFIX = {
    "add": ("+", _SUM), "sub": ("-", _SUM), "mul": ("*", _PRODUCT),
    "div": ("//", _PRODUCT), "mod": ("%", _PRODUCT),
    "eq": ("==", _COMPARISON), "ne": ("!=", _COMPARISON), "lt": ("<", _COMPARISON),
    "le": ("<=", _COMPARISON), "gt": (">", _COMPARISON), "ge": (">=", _COMPARISON),
    "in": ("in", _COMPARISON), "not in": ("not in", _COMPARISON),
}  # fmt: skip
_FOLDS = {
    "list": "tuple", "all": "rt.every", "any": "rt.some", "sum": "rt.total",
    "product": "rt.product", "min": "rt.least", "max": "rt.greatest",
}  # fmt: skip
_CLASSES = {
    "bool": "bool", "int": "int", "real": "(int, float)",
    "text": "str", "dtype": "str", "tensor": "Tensor",
}  # fmt: skip


class Code(NamedTuple):
    text: str
    binding: int = _ATOM
    opposite: str = ""
    """How its negation is written, if not with `not` in front."""

    def within(self, floor: int) -> str:
        return self.text if self.binding >= floor else f"({self.text})"


@dataclass(frozen=True)
class Translator:
    """For one place in one program: the conditions around it make guards needless."""

    parameters: dict[str, ir.Parameter]
    uncertain: Uncertainty
    holding: frozenset[ir.Expr] = field(default_factory=frozenset)

    @classmethod
    def of(cls, program: ir.Program) -> Translator:
        return cls({p.name: p for p in program.parameters}, Uncertainty.of(program))

    def given(self, *conditions: ir.Expr) -> Translator:
        parts = (part for c in conditions for part in build.parts("and", c))
        return Translator(self.parameters, self.uncertain, self.holding.union(parts))

    def value(self, expr: ir.Expr) -> str:
        return self._code(expr, exact=True).text

    def test(self, condition: ir.Expr) -> str:
        return self._code(condition, exact=False).text

    def fails(self, settled: ir.Expr, unsettled: ir.Expr) -> str:
        """A test that `settled`, never unknown, is false and `unsettled` not known true."""
        parts = []
        if settled != ir.FALSE:
            parts.append(self._code(build.negate(settled), exact=False))
        if unsettled not in (ir.FALSE, ir.Const(None, "bool")):
            inner = self.given(build.negate(settled))._code(unsettled, exact=False)
            parts.append(Code(inner.opposite or f"not {inner.within(_NOT)}", _NOT))
        return " and ".join(part.within(_AND * (len(parts) > 1)) for part in parts)

    def entries(self, items: ir.Expr, count: int) -> str:
        """The list if it has this many entries, and else as many zeros."""
        return self._entries(items, count).text

    def _entries(self, items: ir.Expr, count: int) -> Code:
        if isinstance(items, ir.If):
            return self._branches(
                items, lambda inner, part: inner._entries(part, count)
            )
        if self._length(items) == count:
            return self._code(items)
        source: ir.Expr = items
        wanted = count
        match items:
            case ir.Prim("concat", (ir.ListOf(head), tail)):
                source, wanted = tail, count - len(head)
        fits = f"len({self.value(source)}) == {wanted}"
        zeros = sequence(["0"] * count)
        return Code(f"{self._code(items).within(_OR)} if {fits} else {zeros}", _CHOICE)

    def _length(self, items: ir.Expr) -> int | None:
        if isinstance(items, ir.ListOf):
            return len(items.items)
        for condition in self.holding:
            match condition:
                case ir.Prim("eq", (ir.Prim("len", (measured,)), ir.Const(count))) if (
                    measured == items
                ):
                    return int(count)
        return None

    def _kinds(self, name: str) -> set[ir.Type | None]:
        """Those that the argument can have here; None is its absence."""
        parameter = self.parameters[name]
        kinds: set[ir.Type | None] = set(parameter.types)
        if not parameter.required and parameter.default is None:
            kinds.add(None)
        for kind in parameter.types:
            if ir.Given(name, kind) in self.holding:
                return {kind}
            if build.negate(ir.Given(name, kind)) in self.holding:
                kinds.discard(kind)
        return kinds

    def _code(self, expr: ir.Expr, exact: bool = True) -> Code:
        match expr:
            case ir.Const(None):
                return Code("rt.UNKNOWN")
            case ir.Const(value):
                return Code(
                    literal(value), _SIGNED if literal(value)[0] == "-" else _ATOM
                )
            case ir.Var(name):
                return Code(identifier(name))
            case ir.Given():
                return self._is_given(expr, negated=False)
            case ir.Argument(name, kind):
                if self._kinds(name) == {kind}:
                    return Code(identifier(name))
                guard = self.test(ir.Given(name, kind))
                return Code(
                    f"{identifier(name)} if {guard} else {self._zero(kind)}", _CHOICE
                )
            case ir.Fact(name):
                return Code(f"stated.get({literal(name)}, rt.UNKNOWN)")
            case ir.Requested(position, part) if part in TRAITS:
                owner = f"rt.at(requested, {position}, rt.NO_TENSOR).traits"
                owner = owner if position else "requested_traits"
                return Code(f"{owner}.get({literal(part)}, rt.UNKNOWN)")
            case ir.Requested(position, part):
                return Code(
                    f'rt.requested_{part}(requested, {position}) if requested else ""',
                    _CHOICE,
                )
            case ir.Field(tensor, part):
                owner = self._code(tensor).within(_ATOM)
                if part in TRAITS:
                    return Code(f"{owner}.traits.get({literal(part)}, rt.UNKNOWN)")
                if part == "format":
                    return Code(f"{owner}.format or {literal(DEFAULT_FORMAT)}", _OR)
                return Code(f"{owner}.{'dims' if part == 'shape' else part}")
            case ir.ListOf(items):
                return Code(sequence([self.value(item) for item in items]))
            case ir.If(condition, then, otherwise) if self.uncertain(condition):
                choice = self._call("rt.choose", ir.children(expr))
                if exact:
                    return choice
                regardless = self._code(build.all_of([then, otherwise]), exact=False)
                return Code(f"{regardless.within(_NOT)} or {choice.text}", _OR)
            case ir.If():
                return self._branches(
                    expr, lambda inner, part: inner._code(part, exact)
                )
            case ir.Loop():
                return self._loop(expr, exact)
        return self._primitive(expr, exact)

    def _zero(self, kind: ir.Type) -> str:
        return "rt.NO_TENSOR" if kind == "tensor" else self.value(build.zero(kind))

    def _call(self, function: str, args: Sequence[ir.Expr]) -> Code:
        return Code(f"{function}({', '.join(map(self.value, args))})")

    def _is_given(self, given: ir.Given, negated: bool) -> Code:
        name = identifier(given.parameter)
        kinds = self.parameters[given.parameter].types
        if len(kinds) == 1:
            return Code(f"{name} is {'not ' * (not negated)}None", _COMPARISON)
        if given.kind == "text":  # Quicker than an `isinstance` that fails.
            return Code(f"type({name}) is {'not ' * negated}str", _COMPARISON)
        test = f"isinstance({name}, {_CLASSES.get(given.kind, 'tuple')})"
        if "bool" in kinds and given.kind in ("int", "real"):
            test = f"({test} and not isinstance({name}, bool))"
        return Code(f"not {test}", _NOT) if negated else Code(test)

    def _branches(
        self, choice: ir.If, write: Callable[[Translator, ir.Expr], Code]
    ) -> Code:
        then = write(self.given(choice.condition), choice.then)
        otherwise = write(self.given(build.negate(choice.condition)), choice.otherwise)
        condition = self._code(choice.condition, exact=False).within(_OR)
        return Code(f"{then.within(_OR)} if {condition} else {otherwise.text}", _CHOICE)

    def _loop(self, loop: ir.Loop, exact: bool) -> Code:
        self.uncertain.enter(loop)
        function = _FOLDS[loop.fold]
        if loop.variables == (loop.body,) and loop.keep == ir.TRUE:
            return self._call(function, loop.sources)
        if loop.fold == "list" and (repeated := self._repeated(loop)):
            return repeated
        if loop.type == "bool" and not (exact and self.uncertain(loop)):
            return self._search(loop) or Code(
                f"rt.{loop.fold}{self._generator(loop, exact=False)}"
            )
        return Code(f"{function}{self._generator(loop, exact=True)}")

    def _repeated(self, loop: ir.Loop) -> Code | None:
        """`(1,) * len(xs)`, for a list of one constant."""
        if isinstance(loop.body, ir.Const) and _walks_one_list(loop):
            count = self.value(build.length(loop.sources[0]))
            return Code(f"({self.value(loop.body)},) * {count}", _PRODUCT)
        return None

    def _search(self, loop: ir.Loop) -> Code | None:
        """The commonest tests of a list's entries, without a generator."""
        if not _walks_one_list(loop):
            return None
        (entry,), (items,) = loop.variables, loop.sources
        body = loop.body
        if isinstance(body, ir.Prim) and body.op == "surely":
            (body,) = body.args
        match loop.fold, body:
            case "any", ir.Prim("eq", (left, ir.Const() | ir.Var() as wanted)):
                if left == entry != wanted and not self.uncertain(wanted):
                    return _infix(self._code(wanted), "in", self._code(items))
            case "all", ir.Prim("le" | "ge" as op, (left, ir.Const() as bound)):
                if left == entry:
                    function = "rt.all_at_most" if op == "le" else "rt.all_at_least"
                    return self._call(function, (items, bound))
        return None

    def _generator(self, loop: ir.Loop, exact: bool) -> str:
        self.uncertain.enter(loop)
        body = self.given(loop.keep)._code(loop.body, exact).text
        names = ", ".join(identifier(variable.name) for variable in loop.variables)
        source = self._code(loop.sources[0]).within(_OR)
        if loop.sources[1:] and loop.sources[:-1] == (build.indices(loop.sources[1]),):
            source = f"rt.enumerate({self.value(loop.sources[1])})"
        elif loop.sources[1:]:
            source = f"zip({', '.join(map(self.value, loop.sources))})"
        if loop.keep != ir.TRUE:
            source += f" if {self._code(loop.keep, False).within(_OR)}"
        return f"({body} for {names} in {source})"

    def _primitive(self, prim: ir.Prim, exact: bool) -> Code:
        op, args = prim.op, prim.args
        match op:
            case "and" | "or" if shorter := self._by_elimination(prim):
                return self._code(shorter)
            case "and" | "or":
                return self._connective(prim, exact)
            case "not":
                return self._negation(args[0], exact)
            case "surely":
                truth = self._code(args[0], exact=False)
                return Code(f"bool({truth.text})") if exact else truth
            case "same" if isinstance(args[1], ir.ListOf) and self._length(
                args[0]
            ) == len(args[1].items):
                pairs = (
                    (build.entry(args[0], build.integer(i)), item)
                    for i, item in enumerate(args[1].items)
                )
                return self._code(
                    build.all_of(build.prim("eq", *pair) for pair in pairs), exact
                )
            case "member":
                return self._membership(prim, "in")
            case "div" | "mod" if not build.known(args[1]):
                if self.uncertain(args[1]):
                    return self._call(f"rt.{op}", args)
                divisor = Code(f"{self._code(args[1]).within(_OR)} or 1", _OR)
                return _infix(self._code(args[0]), op, divisor)
            case "sub" if build.known(args[0]) == 0:
                return Code(f"-{self._code(args[1]).within(_ATOM)}", _SIGNED)
            case "eq" | "ne" if isinstance(build.known(args[1]), str):
                return _infix(self._word(args[0], args[1:]), op, self._code(args[1]))
            case _ if op in _INFIX:
                return _infix(self._code(args[0]), op, self._code(args[1]))
            case "min" | "max":
                return self._call(_FOLDS[op], [ir.ListOf(args, "ints")])
            case "len":
                return self._call("len", args)
            case "at":
                return self._entry(prim)
            case "slice":
                start = "" if build.known(args[1]) == 0 else self.value(args[1])
                stop = "" if args[2] == build.length(args[0]) else self.value(args[2])
                return Code(f"{self._code(args[0]).within(_ATOM)}[{start}:{stop}]")
            case "concat":
                return Code(sequence(self._spread(prim)))
        return self._call(f"rt.{op}", args)

    def _by_elimination(self, prim: ir.Prim) -> ir.Expr | None:
        """`is int or is ints` as `is not text`, where that is the only other kind."""
        tests = [a if prim.op == "or" else build.negate(a) for a in prim.args]
        if not isinstance(first := tests[0], ir.Given):
            return None
        others = [
            ir.Given(first.parameter, k) if k else None
            for k in self._kinds(first.parameter)
        ]
        left = [other for other in others if other not in tests]
        if len(left) != 1 or not left[0] or any(test not in others for test in tests):
            return None
        return build.negate(left[0]) if prim.op == "or" else left[0]

    def _spread(self, items: ir.Expr) -> list[str]:
        if isinstance(items, ir.ListOf):
            return [self.value(item) for item in items.items]
        if isinstance(items, ir.Prim) and items.op == "concat":
            return [entry for part in items.args for entry in self._spread(part)]
        if isinstance(items, ir.Loop):
            repeated = self._repeated(items)
            return [f"*{repeated.text if repeated else self._generator(items, True)}"]
        return [f"*{self._code(items).within(_ATOM)}"]

    def _entry(self, prim: ir.Prim) -> Code:
        items, position = prim.args
        length, index = self._length(items), build.known(position)
        if length is not None and index is not None and -length <= index < length:
            return Code(f"{self._code(items).within(_ATOM)}[{index}]")
        outside = ", rt.NO_TENSOR" * (prim.type == "tensor")
        return Code(f"rt.at({self.value(items)}, {self.value(position)}{outside})")

    def _word(self, word: ir.Expr, constants: Sequence[ir.Expr]) -> Code:
        """An argument of another kind equals no word, so it needs no guard."""
        if isinstance(word, ir.Argument) and all(map(build.known, constants)):
            return Code(identifier(word.parameter))
        return self._code(word)

    def _membership(self, prim: ir.Prim, relation: str) -> Code:
        word, *words = prim.args
        listed = Code(sequence(list(map(self.value, words))))
        return _infix(self._word(word, words), relation, listed)

    def _negation(self, operand: ir.Expr, exact: bool) -> Code:
        if isinstance(operand, ir.Given):
            return self._is_given(operand, negated=True)
        if isinstance(operand, ir.Prim) and operand.op == "member":
            return self._membership(operand, "not in")
        if not self.uncertain(operand):
            return Code(f"not {self._code(operand, exact=False).within(_NOT)}", _NOT)
        if exact:
            return self._call("rt.negate", [operand])
        truth = self._code(operand).within(_SUM)
        return Code(f"{truth} is False", _COMPARISON, f"{truth} is not False")

    def _connective(self, prim: ir.Prim, exact: bool) -> Code:
        """Operands that are never unknown go first, and guard the rest."""
        is_and = prim.op == "and"
        binding = _AND if is_and else _OR
        inner = self
        parts: list[Code] = []
        unsure: list[Code] = []
        for group in sorted(_ranges(prim), key=lambda g: any(map(self.uncertain, g))):
            is_unsure = any(map(self.uncertain, group))
            if len(group) == 1:
                code = inner._code(group[0], exact)
            else:
                (low, subject), (_, high) = map(ir.children, group)
                chain = " <= ".join(
                    inner._code(e).within(_SUM) for e in (low, subject, high)
                )
                code = Code(chain, _COMPARISON)
                if exact and is_unsure:
                    code = inner._call("rt.within", (subject, low, high))
            (unsure if exact and is_unsure else parts).append(code)
            if not is_unsure and len(group) == 1:
                inner = inner.given(group[0] if is_and else build.negate(group[0]))
        if len(unsure) > 1:
            function = "rt.both" if is_and else "rt.either"
            unsure = [Code(f"{function}({', '.join(code.text for code in unsure)})")]
        parts += unsure
        if len(parts) == 1:
            return parts[0]
        return Code(
            f" {prim.op} ".join(part.within(_AND + 1 - is_and) for part in parts),
            binding,
        )


def _walks_one_list(loop: ir.Loop) -> bool:
    return len(loop.sources) == 1 and loop.keep == ir.TRUE


def _infix(left: Code, op: str, right: Code) -> Code:
    symbol, binding = _INFIX[op]
    first, second = left.within(max(binding, _SUM)), right.within(binding + 1)
    return Code(f"{first} {symbol} {second}", binding)


def _ranges(prim: ir.Prim) -> list[tuple[ir.Expr, ...]]:
    """The operands, with `a <= x` and `x <= b` of an `and` paired."""
    groups: list[tuple[ir.Expr, ...]] = []
    for operand in prim.args:
        match (groups[-1] if groups else None), operand:
            case (ir.Prim("le", (_, x)),), ir.Prim("le", (y, _)) if (
                prim.op == "and" and x == y
            ):
                groups[-1] += (operand,)
            case _:
                groups.append((operand,))
    return groups
