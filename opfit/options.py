"""What the user may choose about a model check."""

from dataclasses import dataclass
from typing import Literal, get_args

from .inputs import InputSpec

Device = Literal["auto", "cpu", "meta"]
DEVICES: tuple[Device, ...] = get_args(Device)


@dataclass(frozen=True, slots=True)
class Options:
    inputs: tuple[InputSpec, ...] = ()
    precision: tuple[str, ...] = ()
    """Each is `DTYPE` for the whole model, or `GLOB=DTYPE`. The last glob wins."""
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    device: Device = "auto"
