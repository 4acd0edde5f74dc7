"""The training loop of all methods."""

import logging
import math
import sys
import time
from typing import Any

from torch import Tensor
from tqdm import tqdm

from osrbench.errors import StudyError
from osrbench.training import Training
from osrbench.training.checkpoints import Checkpoint
from osrbench.training.devices import move_to_device
from osrbench.training.random_state import RandomState
from osrbench.training.stage_trainer import StageTrainer

log = logging.getLogger(__name__)


class Trainer:
    """Trains a model through its stages, one step per call of `step`.

    A trainer has its own random state, and restores every process-wide setting after each step.
    The steps of several trainers can therefore be interleaved without changing their results.

    Args:
        model: The model. It is moved to the device of `pixels`.
        pixels: uint8 images (N, H, W, 3), or a frozen backbone's features (N, D).
        labels: int64 class indices (N,), on the same device.
        seed: The seed of batch order, augmentation and all other random operations.
        name: The name in logs and error messages.
        checkpoint: If given, training resumes from it, and saves to it between epochs.
    """

    def __init__(
        self,
        model: Training,
        pixels: Tensor,
        labels: Tensor,
        *,
        seed: int,
        name: str,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.model, self.pixels, self.labels = model, pixels, labels
        self.seed, self.name, self.checkpoint = seed, name, checkpoint
        move_to_device(model, pixels.device)
        if state := checkpoint and checkpoint.load():
            model.load_state_dict(state["model"])
            log.info(
                f"Resuming from the checkpoint: stage {state['stage']}, epoch {state['epoch']}."
            )
        else:
            state = {"stage": 0, "epoch": 0, "optimizers": [], "seconds": 0.0}
        self.stage_index: int = state["stage"]
        self.epoch: int = state["epoch"]  # the number of completed epochs of the current stage
        self.elapsed_seconds: float = state["seconds"]  # in steps, including earlier attempts
        with RandomState(seed, pixels.device).activate():
            self.stages = list(model.stages())
        if not self.is_finished:
            self.create_stage_trainer()
            optimizers = self.stage_trainer.optimizers
            for optimizer, saved_state in zip(optimizers, state["optimizers"], strict=False):
                optimizer.load_state_dict(saved_state)

    @property
    def is_finished(self) -> bool:
        return self.stage_index >= len(self.stages)

    def create_stage_trainer(self) -> None:
        stage, seed = self.stages[self.stage_index], (self.seed, self.stage_index + 1)
        self.stage_trainer = StageTrainer(
            self.model, stage, self.pixels, self.labels, seed, self.epoch
        )

    def step(self) -> None:
        """Train on one batch. Call it only while `is_finished` is false."""
        start_time = time.monotonic()
        epoch_loss = self.stage_trainer.step()
        self.elapsed_seconds += time.monotonic() - start_time
        if epoch_loss is not None:
            self.finish_epoch(epoch_loss)

    def finish_epoch(self, loss: float) -> None:
        self.epoch += 1
        stage_name, epoch_count = self.stage_trainer.stage.name, self.stage_trainer.epoch_count
        prefix = f"{self.name}, {stage_name} epoch {self.epoch} of {epoch_count}"
        if not math.isfinite(loss):
            raise StudyError(f"{prefix}: the loss is {loss}. Try a lower learning rate.")
        log.info(f"{prefix}: loss {loss:.4f}")
        if is_stage_finished := self.epoch == epoch_count:
            self.stage_index, self.epoch = self.stage_index + 1, 0
        if self.checkpoint and (is_stage_finished or self.checkpoint.is_save_due()):
            self.checkpoint.save(self.state_dict())
        if is_stage_finished and not self.is_finished:
            self.create_stage_trainer()

    def state_dict(self) -> dict[str, Any]:
        """Return the content of a checkpoint. It is valid only between epochs."""
        optimizers = self.stage_trainer.optimizers if self.epoch else []
        return {
            "stage": self.stage_index,
            "epoch": self.epoch,
            "optimizers": [optimizer.state_dict() for optimizer in optimizers],
            "seconds": self.elapsed_seconds,
            "model": self.model.state_dict(),
        }

    def train(self) -> None:
        """Run all remaining steps, with a progress bar if standard output is a terminal."""
        while not self.is_finished:
            stage_trainer = self.stage_trainer
            steps = tqdm(
                range(stage_trainer.step_index, stage_trainer.step_count),
                desc=f"{self.name} {stage_trainer.stage.name}",
                total=stage_trainer.step_count,
                initial=stage_trainer.step_index,
                file=sys.stdout,  # standard error is the job's log
                leave=False,
                disable=None,
            )
            for _ in steps:
                self.step()
