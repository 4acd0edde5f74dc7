"""Mixed precision for the convolutional submodules of a model. Heads and losses stay in float32.

The submodules' `forward` attributes are replaced temporarily. A wrapper module would change the
state_dict keys, and autocast around the whole loss would run users' heads in bfloat16.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from osrbench.training.devices import get_autocast_dtype

Forward = Callable[..., Any]


def build_autocast_forwards(
    model: nn.Module, device: torch.device, *, compile: bool = False
) -> dict[nn.Module, Forward]:
    """Wrap the `forward` of each direct submodule of `model` that contains a 2-D convolution."""
    forwards: dict[nn.Module, Forward] = {
        layer: wrap_float32_for_1x1_input(layer.forward)
        for layer in model.modules()
        if device.type == "cpu" and isinstance(layer, nn.Conv2d) and max(layer.stride) > 1
    }
    dtype = get_autocast_dtype(device)
    for child in model.children():
        if any(isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) for layer in child.modules()):
            forward = wrap_autocast(forwards.get(child, child.forward), device.type, dtype)
            forwards[child] = torch.compile(forward, dynamic=False) if compile else forward
    return forwards


@contextmanager
def replace_forwards(forwards: dict[nn.Module, Forward]) -> Iterator[None]:
    """Replace each module's `forward` within the block, and then restore the previous one."""
    instance_forwards = {module: vars(module).get("forward") for module in forwards}
    for module, forward in forwards.items():
        module.forward = forward
    try:
        yield
    finally:
        for module, instance_forward in instance_forwards.items():
            if instance_forward is None:
                del module.forward
            else:
                module.forward = instance_forward


def wrap_float32_for_1x1_input(forward: Callable[[Tensor], Tensor]) -> Forward:
    """Run a strided convolution in float32 if its input's height or width is 1.

    For such input, torch 2.14 computes a wrong bfloat16 weight gradient on some CPUs.
    """

    def run_forward(inputs: Tensor) -> Tensor:
        if min(inputs.shape[-2:]) > 1:
            return forward(inputs)
        with torch.autocast("cpu", enabled=False):
            return forward(inputs.float()).to(inputs.dtype)

    return run_forward


def wrap_autocast(forward: Forward, device_type: str, dtype: torch.dtype) -> Forward:
    """Run `forward` under autocast, and convert its results to float32."""

    def run_forward(*args: Any, **kwargs: Any) -> Any:
        with torch.autocast(device_type, dtype, cache_enabled=False):
            result = forward(*args, **kwargs)
        return tree_map_only(Tensor, lambda x: x.float() if x.dtype == dtype else x, result)

    return forward if dtype == torch.float32 else run_forward
