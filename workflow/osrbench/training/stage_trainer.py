"""The optimizers and the training step of one stage."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache

import torch
from torch import Tensor

from osrbench.training import Stage, Training
from osrbench.training.augmentation import augment_batch
from osrbench.training.cuda_graphs import CudaGraphStep
from osrbench.training.optimizers import ScheduledOptimizer
from osrbench.training.precision import build_autocast_forwards, replace_forwards
from osrbench.training.random_state import RandomState
from osrbench.training.sampling import EpochSampler

log = logging.getLogger(__name__)

# Shorter stages do not amortize the start-up time of torch.compile and of cuDNN's kernel search.
MIN_STEPS_TO_COMPILE = 15_000
MIN_STEPS_TO_BENCHMARK = 5_000


class StageTrainer:
    """Trains one stage, step by step. `pixels` and `labels` are on the model's device.

    Epoch `e` uses the random seed `(*seed, e)`, so a checkpoint needs no random state.
    """

    def __init__(
        self,
        model: Training,
        stage: Stage,
        pixels: Tensor,
        labels: Tensor,
        seed: tuple[int, ...],
        start_epoch: int = 0,
    ) -> None:
        self.model, self.stage, self.pixels, self.labels = model, stage, pixels, labels
        self.seed, self.device = seed, pixels.device
        self.sampler = EpochSampler(labels, model.task.classes if stage.balanced else None)
        self.steps_per_epoch = stage.recipe.count_batches(self.sampler.row_count)
        self.step_count = stage.recipe.count_steps(self.sampler.row_count)
        self.epoch_count = math.ceil(self.step_count / self.steps_per_epoch)
        self.step_index = start_epoch * self.steps_per_epoch

        self.optimizer_by_learners = {
            id(update.learners): ScheduledOptimizer(update.learners, update.recipe or stage.recipe)
            for update in stage.updates
        }
        self.optimizers = list(self.optimizer_by_learners.values())
        self.loss_sum = torch.zeros((), device=self.device)
        self.get_graph_step = cache(lambda batch_size: CudaGraphStep(model))
        # A CUDA graph cannot be captured on the default stream.
        self.stream = torch.cuda.Stream(self.device) if pixels.is_cuda else None
        self.is_compiled = pixels.is_cuda and self.step_count >= MIN_STEPS_TO_COMPILE
        self.forwards = build_autocast_forwards(model, self.device, compile=self.is_compiled)
        self.is_started = False

    def step(self) -> float | None:
        """Train on one batch. Return the epoch's mean loss after its last step, and otherwise None.

        Reading that loss is the only synchronization with the device.
        """
        if not self.is_started:
            self.start_stage()
        epoch, batch_index = divmod(self.step_index, self.steps_per_epoch)
        if batch_index == 0:
            self.random_state = RandomState((*self.seed, epoch), self.device)
        with self.random_state.activate(), self.use_stage_settings():
            if batch_index == 0:
                self.batches = self.sampler.sample_rows().split(self.stage.recipe.batch)
                self.loss_sum.zero_()
            self.model.progress.fill_(self.step_index / self.step_count)
            for optimizer in self.optimizers:
                optimizer.update_lr(self.step_index, self.step_count)
            rows = self.batches[batch_index]
            if rows.is_cuda:
                self.get_graph_step(len(rows))(self.apply_updates, rows)
            else:
                self.apply_updates(rows)
            self.step_index += 1
            if batch_index + 1 == self.steps_per_epoch or self.step_index == self.step_count:
                return self.loss_sum.item() / (batch_index + 1)
        return None

    def start_stage(self) -> None:
        self.is_started = True
        self.model.train()
        for module in self.stage.frozen:
            module.eval()
        if self.stream:  # the weights, images and optimizer state were copied on the current stream
            self.stream.wait_stream(torch.cuda.current_stream(self.device))
        if self.is_compiled:
            with RandomState(self.seed, self.device).activate(), self.use_stage_settings():
                self.is_compiled = self.can_compile()

    @contextmanager
    def use_stage_settings(self) -> Iterator[None]:
        """Apply mixed precision, the CUDA stream and cuDNN's benchmark mode within the block."""
        outer_benchmark = torch.backends.cudnn.benchmark
        torch.backends.cudnn.benchmark = self.step_count >= MIN_STEPS_TO_BENCHMARK
        stream_context = torch.cuda.stream(self.stream) if self.stream else nullcontext()
        try:
            with replace_forwards(self.forwards), stream_context:
                yield
        finally:
            torch.backends.cudnn.benchmark = outer_benchmark

    def apply_updates(self, rows: Tensor) -> None:
        images, labels = augment_batch(self.pixels, rows, self.stage.recipe), self.labels[rows]
        # Recompiling for the smaller last batch of an epoch would cost more than it saves.
        is_compiled = self.is_compiled and len(rows) == self.stage.recipe.batch
        with torch.compiler.set_stance("default" if is_compiled else "force_eager"):
            for update in self.stage.updates:
                loss = update.loss(images, labels)
                self.optimizer_by_learners[id(update.learners)].minimize(loss)
                self.loss_sum += loss.detach()

    def can_compile(self) -> bool:
        """Try a compiled forward and backward pass, without changing parameters or buffers.

        It fails on a node without a C compiler, and for code that torch.compile does not support.
        """
        rows = torch.arange(self.stage.recipe.batch, device=self.device) % len(self.labels)
        saved_buffers = [(buffer, buffer.clone()) for buffer in self.model.buffers()]
        try:
            for update in self.stage.updates:
                images = augment_batch(self.pixels, rows, self.stage.recipe)
                parameters = self.optimizer_by_learners[id(update.learners)].parameters
                update.loss(images, self.labels[rows]).backward(inputs=parameters)
        except RuntimeError as error:
            log.warning(f"Training without torch.compile: {str(error).splitlines()[0]}")
            return False
        finally:
            for buffer, value in saved_buffers:
                buffer.detach().copy_(value)
        return True
