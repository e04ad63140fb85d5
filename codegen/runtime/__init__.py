"""What generated validators are built on. It needs only the standard library.

The Python back end copies this package into its output. A generated function reads a
call's arguments (`arguments`, `tensor`), computes with numbers that may be unknown
(`logic`), and notes each clause that isn't known to hold. `conclusion` turns those notes
into a Result, with the rules' texts from the `catalog`. The compiler's interpreter uses
the same helpers, so the two can't differ on what they mean.
"""

# An operator's own name may hide these in its module.
from builtins import all, any, enumerate

from .arguments import (
    read_argument,
    read_facts,
    read_outputs,
    requested_dtype,
    requested_format,
)
from .catalog import Fact, Operator, Output, Parameter, Rule, Spelling
from .conclusion import Doubt, conclude, doubt
from .dtypes import bits, type_max, type_min
from .logic import (
    UNKNOWN,
    all_at_least,
    all_at_most,
    at,
    both,
    choose,
    div,
    either,
    every,
    greatest,
    indices,
    lcm,
    least,
    mod,
    negate,
    product,
    same,
    scale,
    some,
    spread,
    total,
    within,
)
from .result import Result, Run
from .subscripts import has_tensor, subscript_shape, subscripts_fit
from .target import Agreement, Compiler, Listing, Target, lazy_functions
from .tensor import NO_TENSOR, Tensor

__all__ = [
    "NO_TENSOR", "UNKNOWN", "Agreement", "Compiler", "Doubt", "Fact", "Listing", "Operator",
    "Output", "Parameter", "Result", "Rule", "Run", "Spelling", "Target", "Tensor", "all",
    "all_at_least", "all_at_most", "any", "at", "bits", "both", "choose", "conclude", "div",
    "doubt", "either", "enumerate", "every", "greatest", "has_tensor", "indices",
    "lazy_functions", "lcm", "least", "mod", "negate", "product", "read_argument",
    "read_facts", "read_outputs", "requested_dtype", "requested_format", "same", "scale",
    "some", "spread", "subscript_shape", "subscripts_fit", "total", "type_max", "type_min",
    "within",
]  # fmt: skip
