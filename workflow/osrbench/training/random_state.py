"""A private state for the global random generators of Python, NumPy and torch."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from osrbench.training.devices import CPU


class RandomState:
    """A random stream for code that uses the global generators, such as dropout or a user's loss.

    The stream continues from one `activate` block to the next. Code outside those blocks neither
    affects it nor is affected by it. It is not thread-safe.
    """

    def __init__(self, seed: int | Sequence[int], device: torch.device = CPU) -> None:
        self.seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
        self.generators = [torch.default_generator]
        if device.type == "cuda":
            torch.cuda.init()
            index = torch.cuda.current_device() if device.index is None else device.index
            self.generators.append(torch.cuda.default_generators[index])
        self.state: tuple[Any, ...] | None = None

    @contextmanager
    def activate(self) -> Iterator[None]:
        outer_state = self.get_global_state()
        if self.state:
            self.set_global_state(self.state)
        else:
            self.seed_global_generators()
        try:
            yield
        finally:
            self.state = self.get_global_state()
            self.set_global_state(outer_state)

    def seed_global_generators(self) -> None:
        random.seed(self.seed)
        np.random.seed(self.seed)
        for generator in self.generators:
            generator.manual_seed(self.seed)

    def get_global_state(self) -> tuple[Any, ...]:
        torch_states = [generator.get_state() for generator in self.generators]
        return random.getstate(), np.random.get_state(), torch_states

    def set_global_state(self, state: tuple[Any, ...]) -> None:
        python_state, numpy_state, torch_states = state
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        for generator, torch_state in zip(self.generators, torch_states, strict=True):
            generator.set_state(torch_state)
