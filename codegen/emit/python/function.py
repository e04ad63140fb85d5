"""One operator's validator."""

from itertools import pairwise

from ... import ir
from ...ir import build
from ...ir.dead_code import prune, variables_read
from ..context import render
from .expressions import Translator
from .names import docstring, identifier, literal
from .shortcuts import write_body

ANNOTATIONS = {
    "tensor": "Tensor", "tensors": "Sequence[Tensor]", "int": "int",
    "ints": "Sequence[int]", "dims": "Sequence[Any]", "real": "float",
    "reals": "Sequence[float]", "bool": "bool", "text": "str", "dtype": "str",
    "subscripts": "Sequence[Any]",
}  # fmt: skip
_READY_CLASSES = {"int": "int", "bool": "bool", "text": "str"}


def info_name(program: ir.Program) -> str:
    return f"_{program.name}_info"


def operator_source(program: ir.Program) -> str:
    code = Translator.of(program)
    parts = [part for output in program.outputs for part in output.parts]
    entry = f"{info_name(program)}.parameters"
    readings = {
        p.name: _reading(p, f"{entry}[{at}]") for at, p in enumerate(program.parameters)
    }
    body = write_body(prune(program.body, variables_read(parts)), code, readings)
    inferred = _outputs(program.outputs, code)
    return render(
        "python/operator.py.j2",
        name=identifier(program.name),
        info=info_name(program),
        signature=_signature(program.parameters),
        docstring=docstring(program.summary or f"Judges a call of {program.name}."),
        readings=[line for lines in readings.values() for line in lines],
        reads_facts=any("stated.get(" in line for line in (*body, inferred)),
        reads_traits=any("requested_traits.get(" in line for line in (*body, inferred)),
        body=body,
        inferred=inferred,
    )


def positional_count(parameters: tuple[ir.Parameter, ...]) -> int:
    """From a required parameter that follows an optional one, Python needs keywords."""
    for position, (before, parameter) in enumerate(pairwise(parameters), 1):
        if parameter.required and not before.required:
            return position
    return len(parameters)


def _signature(parameters: tuple[ir.Parameter, ...]) -> list[str]:
    declared = []
    for parameter in parameters:
        kinds = [ANNOTATIONS[kind] for kind in parameter.kinds]
        kinds += ["None"] * (not parameter.required and parameter.default is None)
        default = "" if parameter.required else f" = {literal(parameter.default)}"
        declared.append(f"{identifier(parameter.name)}: {' | '.join(kinds)}{default}")
    declared.insert(positional_count(parameters), "*")
    return [
        *declared,
        "outputs: Sequence[Tensor] | None = None",
        "facts: Mapping[str, Any] | None = None",
    ]


def _reading(parameter: ir.Parameter, entry: str) -> list[str]:
    """Checks the argument, unless a quick test shows that it is ready as it is."""
    name, kinds = identifier(parameter.name), parameter.types
    tests = []
    if not parameter.required and parameter.default is None:
        tests.append(f"{name} is not None")
    if "tensor" in kinds:
        tests.append(f"not (type({name}) is Tensor and {name}.complete)")
    tests += [
        f"type({name}) is not {_READY_CLASSES[k]}" for k in kinds if k in _READY_CLASSES
    ][:1]
    read = f"{name} = rt.read_argument({entry}, {name})"
    return [f"if {' and '.join(tests)}:", f"    {read}"] if tests else [read]


def _outputs(outputs: tuple[ir.Output, ...], code: Translator) -> str:
    entries = []
    for output in outputs:
        inner = code.given(output.present)
        shape = inner.value(output.shape) if output.shape else "None"
        entry = f"({inner.value(output.dtype)}, {shape}, {inner.value(output.format)})"
        if output.count and output.position:
            count = code.value(
                build.choose(output.present, output.count, build.integer(0))
            )
            return (
                f"rt.Run({count}, lambda {identifier(output.position.name)}: {entry})"
            )
        if output.present != ir.TRUE:
            entry = f"*([{entry}] if ({code.test(output.present)}) else [])"
        entries.append(entry)
    return f"[{', '.join(entries)}]"
