"""PyTorch is the oracle for which calls are well formed, and for their outputs."""

import importlib
import inspect
import json
import math
import re
from collections import Counter
from importlib.util import find_spec
from itertools import islice

import pytest
import torch
from small_calls import malformed, small_calls
from torch_calls import LAYERS, is_function, output_shapes, resolve

from opfit_codegen.ir.interpret import judge

torch.set_num_threads(1)

UNSTATED = inspect.Parameter.empty
# Parameters that only the spec has, or only PyTorch's schema or function.
ONE_SIDED = {
    *("spatial_dims", "matrix_only", "requires_grad"),
    *("out", "device", "pin_memory", "implicit", "_stacklevel"),
}
# PyTorch runs some calls that break these rules, where it never reads the argument.
UNREAD = {
    # `is_causal` takes the mask's place.
    "multi_head_attention": {"valid.mask"},
    "transformer_encoder_layer": {"valid.mask"},
    "transformer_decoder_layer": {"valid.tgt_mask", "valid.memory_mask"},
    "lstm": {"valid.hx"},  # A third state.
    "instance_norm": {"valid.per_channel"},  # A weight of rank 0, for one channel.
    # The indices here are zeros, whatever their range.
    **dict.fromkeys(("gather", "index_select", "embedding"), {"valid.index_range"}),
}
# On meta tensors these check less than on the CPU, or need values. The CPU decides.
LAX_ON_META = {
    *("conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d"),
    *("deform_conv2d", "addmm", "batch_norm", "index_select", "slice_scatter"),
    *("softmax", "scaled_dot_product_attention", "clamp", "where", "linear"),
    *("norm", "normalize"),
}
CPU_ELEMENTS = 2**23
VARIATIONS = 500
# Given an empty tensor, these return without working out the shape.
SHORT_CUT = {"pixel_unshuffle", "scaled_dot_product_attention"}


@pytest.fixture(scope="module")
def programs(targets):
    """One program for each operator that PyTorch has."""
    libraries = ("torch.", "torchvision.") if find_spec("torchvision") else ("torch.",)
    found = {}
    for target in sorted(targets, key=lambda target: target.name != "s100"):
        for program in target.programs:
            if any(s.name.startswith(libraries) for s in program.spellings):
                found.setdefault(program.operator, program)
    return list(found.values())


def shapes_in(value):
    if isinstance(value, dict):
        return [value["shape"]]
    is_list = isinstance(value, list)
    return [shape for part in value for shape in shapes_in(part)] if is_list else []


def has_empty(args):
    return any(0 in shape for shape in shapes_in(list(args.values())))


def may_refuse(program, args, broken, real):
    """Whether the spec is known to be the stricter of the two."""
    return (
        # PyTorch skips checks when there is nothing to compute.
        has_empty(args)
        or any(math.prod(shape) == 0 for shape in real)
        or set(broken) <= UNREAD.get(program.operator, set())
        or list(args.get("indices", ())).count("...") > 1
    )


def may_accept(program, args):
    """Whether PyTorch is known to fail on a call that the spec finds well formed."""
    if program.operator == "linear":
        # Such a bias fits the output, but not the matrix that the input is folded to.
        return len(args.get("bias", {}).get("shape", ())) > 1
    # An index into an empty axis is wrong in its value, and an empty mask can't be
    # reshaped with a size of -1.
    return has_empty(args) and program.operator in ("getitem", *LAYERS)


def is_fatal(program, args, broken, device):
    """PyTorch refuses these by dividing by zero, which ends the process."""
    if program.operator == "deform_conv2d" and device == "cpu":
        return bool({"valid.geometry", "valid.groups"} & set(broken))
    fused = program.operator == "scaled_dot_product_attention"
    return fused and "valid.heads" in broken and has_empty(args)


def disagreement(program, args, device):
    judgement = judge(program, {"args": args})
    broken = malformed(program, judgement)
    if is_fatal(program, args, broken, device):
        return None
    real = output_shapes(program, args, device)
    if isinstance(real, Exception):
        too_large = "overflow" in str(real).lower()  # No tensor has 2^63 bytes.
        agreed = broken or too_large or may_accept(program, args)
        return None if agreed else f"PyTorch refuses: {real}"
    if broken:
        return None if may_refuse(program, args, broken, real) else f"breaks {broken}"
    inferred = [output.shape for output in judgement.outputs]
    if not inferred and judgement.broken:
        return None  # The call is ill formed for a delegate, so nothing is inferred.
    if program.operator in SHORT_CUT and has_empty(args):
        return None
    same = len(inferred) == len(real) and all(map(matches, inferred, real))
    return None if same else f"inferred {inferred}, PyTorch gives {real}"


def matches(inferred, real):
    return len(inferred) == len(real) and all(
        size in (None, actual) for size, actual in zip(inferred, real, strict=True)
    )


def test_every_name_is_one_of_pytorchs(programs):
    missing = []
    for name in (s.name for program in programs for s in program.spellings):
        try:
            resolve(name)
        except AttributeError:
            missing.append(name)
    assert missing == ["torch.nn.HardSigmoid"]  # The S100 table's own spelling.


def signatures(name):
    """Each overload's parameters, with their defaults if the function is Python."""
    function = resolve(name)
    if "boolean_dispatch" in function.__qualname__:
        function = resolve(f"{name}_with_indices")
    if inspect.isfunction(function):
        parameters = inspect.signature(function).parameters.values()
        return [{p.name: p.default for p in parameters}]
    word = name.replace("linalg.", "linalg_").rpartition(".")[2]
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{word}")
    return [{a.name: UNSTATED for a in schema.arguments} for schema in schemas]


def agrees(ours, theirs):
    theirs = {"input" if k in ("self", "tensor") else k: v for k, v in theirs.items()}
    names = [name for name in ours if name not in ONE_SIDED]
    return names == [name for name in theirs if name not in ONE_SIDED] and all(
        theirs[name] in (UNSTATED, ours[name], (ours[name], ours[name]))
        for name in names
    )


def test_parameters_are_pytorchs_in_its_order(programs):
    wrong = []
    for program in programs:
        functions = [s.name for s in program.spellings if is_function(s.name)]
        ours = {p.name: p.default for p in program.parameters}
        if program.operator in ("max", "min"):
            del ours["other"]  # It belongs to an overload of its own.
        if functions and program.operator != "getitem":
            overloads = signatures(functions[0])
            if not any(agrees(ours, overload) for overload in overloads):
                wrong.append(f"{functions[0]}: {ours}, not {overloads}")
    assert not wrong, "\n".join(wrong)


def test_small_random_calls_agree_with_the_cpu(programs):
    wrong = []
    for program in programs:
        count = 25 * len(program.parameters)
        for args in small_calls(program, count):
            if problem := disagreement(program, args, "cpu"):
                wrong.append(f"{program.operator} {args}: {problem}")
    assert not wrong, "\n".join(wrong[:20])


def vectors_of(target, operators):
    """Each distinct call of these operators whose sizes are all known."""
    module = importlib.import_module(f"opfit_vectors.{target.identifier}")
    by_name = {p.name: p for p in target.programs if p.operator in operators}
    seen = set()
    for vector in (*module.vectors(), *islice(module.variations(), VARIATIONS)):
        program, args = by_name.get(vector["op"]), vector["args"]
        key = vector["op"], re.sub(r'"dtype": "\w+"', "", json.dumps(args))
        if program and key not in seen and sizes_known(program, args):
            seen.add(key)
            yield vector["id"], program, args


def sizes_known(program, args):
    lists = shapes_in(list(args.values()))
    lists += [args.get(p.name) for p in program.parameters if p.unknown_entries]
    return all(type(n) is int for ns in lists if isinstance(ns, list) for n in ns)


def fits_cpu(args):
    return sum(map(math.prod, shapes_in(list(args.values())))) <= CPU_ELEMENTS


def device_for(program, args):
    """None where PyTorch would take minutes: it runs a meta RNN step by step."""
    if program.operator not in ("gru", "lstm"):
        return "meta"
    layers = max(args.get("num_layers", 1), 1)
    shape = args["input"]["shape"]
    width = max(args["input_size"], args["hidden_size"], 1)
    if layers * width * max(width, math.prod(shape[:-1])) <= CPU_ELEMENTS // 16:
        return "cpu" if layers <= 16 and fits_cpu(args) else None
    steps = shape[1 if args.get("batch_first") and len(shape) == 3 else 0 :][:1]
    return "meta" if layers * math.prod(steps) <= 16 else None


def test_vectors_agree_with_meta_tensors(targets, programs, record_property):
    operators = {program.operator for program in programs}
    counts, wrong, reached = Counter(), [], set()
    for target in targets:
        for name, program, args in vectors_of(target, operators):
            device = device_for(program, args)
            problem = device and disagreement(program, args, device)
            if problem and program.operator in LAX_ON_META:
                device = "cpu" if fits_cpu(args) else None
                problem = device and disagreement(program, args, device)
            counts[device] += 1
            reached.add(program.operator)
            if problem:
                wrong.append(f"{name} {args}: {problem}")
    record_property("vectors by device", dict(counts))
    assert not wrong, "\n".join(wrong[:20])
    assert reached == operators
    assert counts[None] < 0.02 * counts.total(), counts
