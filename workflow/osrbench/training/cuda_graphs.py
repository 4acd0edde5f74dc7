"""Replays a training step as a CUDA graph. For small networks, kernel launches dominate a step."""

import logging
import random
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)


class CudaGraphStep:
    """Runs `step(rows)` for one batch size: eagerly twice, and then as a graph if that is safe.

    A replay executes no Python code. A step is therefore not captured if it synchronizes with the
    GPU, uses a host random generator, or reassigns an attribute of `model`.

    `step` must be the same function in each call. Storing it would create a reference cycle, and
    the garbage collector could then destroy the graph during another graph's capture.
    """

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.call_count = 0
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, step: Callable[[Tensor], None], rows: Tensor) -> None:
        self.call_count += 1
        if self.graph:
            self.static_rows.copy_(rows)
            self.graph.replay()
        elif self.call_count != 2:
            step(rows)
        elif self.run_and_check_capturable(step, rows):
            self.static_rows: Tensor = rows.clone()
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph, stream=torch.cuda.current_stream()):
                step(self.static_rows)
        else:
            log.warning(
                "Training without a CUDA graph: the loss synchronizes with the GPU, uses a host "
                "random generator, or reassigns an attribute of the model."
            )

    def run_and_check_capturable(self, step: Callable[[Tensor], None], rows: Tensor) -> bool:
        """Run one eager step, and return whether a replay would have been equivalent."""
        initial_state, sync_debug_mode = HostState(self.model), torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(record=True) as records:
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            try:
                step(rows)
            finally:
                torch.cuda.set_sync_debug_mode(sync_debug_mode)
        has_synchronized = any("called a synchronizing" in str(x.message) for x in records)
        return not has_synchronized and initial_state == HostState(self.model)


class HostState:
    """A snapshot of the Python state that an eager step can change and a replay cannot."""

    def __init__(self, model: nn.Module) -> None:
        # The references prevent the reuse of the objects' ids.
        self.objects: list[Any] = [
            value
            for module in model.modules()
            for value in (*vars(module).values(), *module.buffers(recurse=False))
        ]
        self.summary = (
            [(id(x), len(x) if isinstance(x, list | dict) else 0) for x in self.objects],
            random.getstate(),
            repr(np.random.get_state()),
            torch.get_rng_state().tolist(),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HostState) and self.summary == other.summary
