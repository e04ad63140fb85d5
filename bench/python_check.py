"""The generated S100 Conv2d validator against hand-written Python and pydantic."""

import time
import timeit
from collections.abc import Callable
from itertools import product
from typing import Any

from _conv2d_by_hand import Conv2d, bare
from pydantic import ValidationError

from opfit_validators import Tensor, s100

ROUNDS, CALLS = 150, 2000


def contenders(
    x: Tensor, w: Tensor, stride: Any, padding: Any, dilation: Any, groups: int
) -> dict[str, Callable[[], Any]]:
    """Each gives True, or else its messages if it has any."""

    def generated() -> Any:
        result = s100.conv2d(x, w, None, stride, padding, dilation, groups)
        return result.verdict == "supported" or [f.message for f in result.findings]

    def by_hand() -> Any:
        return bare(x, w, None, stride, padding, dilation, groups)

    def pydantic() -> Any:
        try:
            Conv2d(
                input_dtype=x.dtype,
                input_shape=x.shape,
                weight_dtype=w.dtype,
                weight_shape=w.shape,
                stride=stride,
                padding=padding,
                dilation=dilation,
                groups=groups,
            )
        except ValidationError as error:
            return [found["msg"] for found in error.errors()]
        return True

    return {"generated": generated, "by hand": by_hand, "pydantic": pydantic}


def check_baselines() -> None:
    grid = product(
        ("int8", "int16", "int32"),
        (1, 31, 32),
        (1, 4, 257),
        (0, 257),
        (1, 2, 19),
        (1, 3, 64),
    )
    for dtype, kernel, stride, pad, dilation, groups in grid:
        x, w = Tensor(dtype, (1, 64, 99, 99)), Tensor(
            "int8", (64, 64 // groups, kernel, 3)
        )
        checks = contenders(x, w, (stride, 1), (0, pad), (dilation, 1), groups)
        assert len({check() is True for check in checks.values()}) == 1


def microseconds(checks: dict[str, Callable[[], Any]]) -> dict[str, float]:
    """The best of many short rounds, taken in turn."""
    timers = {
        name: timeit.Timer(check, timer=time.process_time)
        for name, check in checks.items()
    }
    rounds = [
        {name: t.timeit(CALLS) for name, t in timers.items()} for _ in range(ROUNDS)
    ]
    return {name: min(r[name] for r in rounds) / CALLS * 1e6 for name in checks}


def main() -> None:
    check_baselines()
    x = Tensor("int8", (1, 64, 56, 56))
    for outcome, kernel in (("passing", 3), ("failing", 32)):
        w = Tensor("int8", (64, 64, kernel, 3))
        took = microseconds(contenders(x, w, (2, 2), (1, 1), (1, 1), 1))
        for baseline in ("by hand", "pydantic")[outcome == "failing" :]:
            print(
                f"{outcome}: generated {took['generated']:.2f} us, {baseline} {took[baseline]:.2f} us,"
                f" ratio {took['generated'] / took[baseline]:.2f}"
            )


if __name__ == "__main__":
    main()
