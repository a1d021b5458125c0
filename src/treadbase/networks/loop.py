"""The one training loop: seeded, resumable, logged, and data-parallel under torchrun."""

import json
import math
import os
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import torch.distributed as dist
from numpy.random import Generator
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from treadbase.errors import UsageError
from treadbase.networks.optimiser import Optimiser
from treadbase.networks.runtime import device, fast_precision
from treadbase.networks.weights import on_device
from treadbase.system.files import write_atomically
from treadbase.system.progress import Progress, silent

Losses = dict[str, torch.Tensor]
CHECKPOINT_SECONDS = 60
LOG_EVERY_STEPS = 20
PICTURES_EVERY_STEPS = 500
PICTURES_SHOWN = 4  # of a batch
WARM_UP_STEPS = 50
FALL_STEEPNESS = 1.4  # An annealed rate holds for the first two sevenths of a run, and then falls.


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to learn. A checkpoint is resumed only under the same one."""

    steps: int
    rate: float
    seed: int = 0
    betas: tuple[float, float] = (0.9, 0.999)
    weight_decay: float = 0.0
    anneal: bool = False  # warm up, hold, then fall to zero; the papers hold throughout
    muon: bool = False  # see `Optimiser`

    def rate_at(self, step: int) -> float:
        """The learning rate for a step, counting from 0."""
        if not self.anneal:
            return self.rate
        warming = (step + 1) / min(WARM_UP_STEPS, self.steps)
        falling = FALL_STEEPNESS * (1 - step / self.steps)
        return self.rate * min(1, warming, falling)


class Task(nn.Module):
    """Something to learn. Its modules are checkpointed; those in `learners` are updated."""

    learners: dict[str, nn.Module]
    pictures: list[torch.Tensor]  # (N, 1 or 3, H, W) from the latest step, to look at

    def losses(self, rng: Generator, step: int) -> Iterator[tuple[str, Losses]]:
        """Yield each learner's name and weighted losses. It is updated before the next yield."""
        raise NotImplementedError


def process_rank() -> int:
    """This process's number among those that torchrun started."""
    return int(os.environ.get("RANK", 0))


def is_leader() -> bool:
    """Whether this is the one process, of those that torchrun started, that writes files."""
    return process_rank() == 0


def fit(task: Task, folder: Path, schedule: Schedule, progress: Progress = silent) -> None:
    """Train `task` in place, from the checkpoint in `folder` if there is one."""
    if device().type == "cuda":
        # NCCL works on the current device, which would be the first GPU in every process.
        torch.cuda.set_device(device())
    if "WORLD_SIZE" in os.environ and not dist.is_initialized():
        has_nccl = device().type == "cuda" and dist.is_nccl_available()  # Windows has none.
        dist.init_process_group("nccl" if has_nccl else "gloo")
    on_device(task).eval()
    optimisers = {
        name: Optimiser(module.train(), schedule.betas, schedule.weight_decay, schedule.muon)
        for name, module in task.learners.items()
    }
    checkpoint = folder / "checkpoint.safetensors"
    start = _resume(checkpoint, task, optimisers, schedule) if checkpoint.exists() else 0
    if dist.is_initialized():
        dist.barrier()
    writes = is_leader() and start < schedule.steps
    log = SummaryWriter(folder, purge_step=start) if writes else None
    saved_at = time.monotonic()
    values: dict[str, float] = {}  # the latest of each loss, since some are not taken every step

    for step in range(start, schedule.steps):
        # Seeding each step makes a resumed run the same as an unbroken one.
        rng = np.random.default_rng([schedule.seed, process_rank(), step])
        torch.manual_seed(int(rng.integers(2**62)))
        turns = task.losses(rng, step)
        while turn := _next_in_fast_precision(turns):
            name, losses = turn
            optimisers[name].step(torch.stack([*losses.values()]).sum(), schedule.rate_at(step))
            values |= {f"{name}/{key}": float(loss.detach()) for key, loss in losses.items()}
        if not all(map(math.isfinite, values.values())):
            raise UsageError(f"{folder}: the loss diverged at step {step}; try another --seed")

        done = step + 1
        if log:
            _log(log, task, values, done, last=done == schedule.steps)
            if done == schedule.steps or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                _save(checkpoint, task, optimisers, schedule, done)
                saved_at = time.monotonic()
            progress(done, schedule.steps)
    if log:
        log.close()
    task.eval()


def _next_in_fast_precision(turns: Iterator[tuple[str, Losses]]) -> tuple[str, Losses] | None:
    # Only the forward pass is meant to run under autocast, and not the update that follows.
    with fast_precision():
        return next(turns, None)


def _log(log: SummaryWriter, task: Task, values: dict[str, float], step: int, last: bool) -> None:
    if last or step % LOG_EVERY_STEPS == 0:
        for name, value in values.items():
            log.add_scalar(name, value, step)
    if last or step % PICTURES_EVERY_STEPS == 0:
        columns = []  # one for each kind of picture, (3, PICTURES_SHOWN * H, W)
        for batch in task.pictures:
            in_rgb = batch[:PICTURES_SHOWN].detach().float().expand(-1, 3, -1, -1)
            columns.append(torch.cat([*in_rgb], 1))
        log.add_image("samples", torch.cat(columns, 2).clamp(0, 1), step)


def _save(
    path: Path, task: Task, optimisers: dict[str, Optimiser], schedule: Schedule, step: int
) -> None:
    tensors = {f"task/{name}": tensor for name, tensor in task.state_dict().items()}
    for learner, optimiser in optimisers.items():
        tensors |= {f"{learner}/{name}": tensor for name, tensor in optimiser.state().items()}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    about = {"step": str(step), "schedule": json.dumps(asdict(schedule))}
    write_atomically(path, safetensors.torch.save(tensors, about))


def _resume(path: Path, task: Task, optimisers: dict[str, Optimiser], schedule: Schedule) -> int:
    """Load a checkpoint into the task and its optimisers, and return the steps it had done."""
    with safetensors.safe_open(path, "pt") as file:
        about = file.metadata()
    tensors = safetensors.torch.load_file(path)

    def part(prefix: str) -> dict[str, torch.Tensor]:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    mismatch = UsageError(
        f"{path.parent}: it holds a run with other settings; choose another --out"
    )
    if about["schedule"] != json.dumps(asdict(schedule)):
        raise mismatch
    try:
        task.load_state_dict(part("task/"))
    except RuntimeError:
        raise mismatch from None
    for learner, optimiser in optimisers.items():
        optimiser.restore(part(f"{learner}/"))
    return int(about["step"])
