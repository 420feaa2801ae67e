"""The one gradient-descent loop, for any encoder."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from tqdm import tqdm

from ..base.errors import InputError, require
from .augment import Mover
from .draws import Draws, HardDraws
from .losses import rival_count
from .task import Task

_WARM_UP = 0.1
_CHECKS = 20  # validation passes in a run
_PATIENCE = 6  # ... and how many in a row may bring nothing
_CHECK_ROWS = 1024
_THREADED_PARAMETERS = 500_000
_MOST_STEPS = 10_000_000  # hours of work, and a schedule of 80 MB for each group of parameters


@dataclass(frozen=True)
class Group:
    """Parameters whose learning rate rises to `rate`, and falls to 0 at `until` of the run."""

    parameters: list[Tensor]
    rate: float
    until: float = 1.0
    limit: float | None = None  # they are kept within plus and minus this
    # How hard they are drawn to whole numbers as the run goes on. Without that, many flip to
    # and fro across a rounding edge to the very end.
    settle: float = 0.0

    def rates(self, steps: int) -> Tensor:
        """For each step, the learning rate and the pull towards whole numbers."""
        done = ((torch.arange(steps) + 0.5) / (steps * self.until)).clamp(max=1)
        rate = self.rate * (done / _WARM_UP).clamp(max=1) * (1 + torch.cos(math.pi * done)) / 2
        return torch.stack([rate, rate * self.settle * done**2], dim=1)


class Learner(nn.Module):
    """A model in training. Its `forward(codes, labels)` gives each row's loss."""

    # A step that has fixed shapes, draws nothing at random and never waits for the GPU can be
    # replayed as a CUDA graph, several times faster.
    replayable = False
    coarse = False  # whether 8 significant bits will do for the factors of its matrix products

    def groups(self) -> list[Group]:
        return [Group([p for p in self.parameters() if p.requires_grad], 0.01)]


class PrototypeLearner(Learner):
    """Gives each prototype its class and an `offset` to learn. A row meets at most `rivals`."""

    replayable = True
    owners: Tensor

    def __init__(self, task: Task, rivals: int = 4) -> None:
        super().__init__()
        self.register_buffer("owners", torch.from_numpy(task.prototype_labels()).long())
        self.task, self.rivals = task, rival_count(self.owners, rivals)
        self.offset = nn.Parameter(torch.zeros(len(self.owners)))


def pick_device(name: str | None) -> torch.device:
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot train on the device {name!r}: {cause}") from None
    return device


class _Adam:
    """Adam on one group. torch's optimizer classes take longer to import than a table to train."""

    def __init__(self, group: Group) -> None:
        self.group, self.parameters = group, group.parameters
        self.means, self.squares = ([torch.zeros_like(p) for p in self.parameters] for _ in "12")
        self.counts = [p.new_zeros(()) for p in self.parameters]

    @torch.no_grad()
    def step(self, rate: Tensor, pull: Tensor) -> None:
        slopes = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        adam(
            self.parameters, slopes, self.means, self.squares, [], self.counts,
            fused=True, amsgrad=False, maximize=False,
            lr=rate, beta1=0.9, beta2=0.99, eps=1e-10, weight_decay=0.0,
        )  # fmt: skip
        for parameter in self.parameters:
            parameter.grad = None
            if self.group.settle:
                parameter.addcmul_(parameter.round().sub_(parameter), pull)
            if self.group.limit is not None:
                parameter.clamp_(-self.group.limit, self.group.limit)


def _replayed(step: Callable[..., None], *example: Tensor) -> Callable[..., None]:
    """`step` as a CUDA graph. It runs a few times first, so the learning rates must be 0."""
    fixed = [tensor.clone() for tensor in example]
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step(*fixed)
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        step(*fixed)

    def replay(*tensors: Tensor) -> None:
        for place, tensor in zip(fixed, tensors, strict=True):
            place.copy_(tensor)
        graph.replay()

    return replay


@contextmanager
def _threads_for(learner: Learner) -> Iterator[None]:
    """A small step gains little from threads, and on a busy machine they slow it forty times."""
    threads = torch.get_num_threads()
    if sum(parameter.numel() for parameter in learner.parameters()) < _THREADED_PARAMETERS:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@contextmanager
def _precision_for(learner: Learner) -> Iterator[None]:
    """Leave to round to bfloat16 sends products to oneDNN, which can take half the time even on a
    processor where it does not round."""
    products = getattr(torch.backends.mkldnn, "matmul", None)  # from torch 2.9
    if products is None or not learner.coarse:
        yield
        return
    before, products.fp32_precision = products.fp32_precision, "bf16"
    try:
        yield
    finally:
        products.fp32_precision = before


def _tensors(task: Task, device: torch.device) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(task.codes).to(device), torch.from_numpy(task.labels).to(device)


@torch.no_grad()
def _mean_loss(learner: Learner, codes: Tensor, labels: Tensor) -> float:
    learner.eval()
    parts = zip(codes.split(_CHECK_ROWS), labels.split(_CHECK_ROWS), strict=True)
    loss = torch.cat([learner(*part) for part in parts]).mean().item()
    learner.train()
    return loss


def steps_of(task: Task, epochs: int, batch: int) -> int:
    each = max(len(task) // batch, 1)
    require(
        epochs * each <= _MOST_STEPS,
        f"epochs must be at most {_MOST_STEPS // each:,} for this many rows, not {epochs:,}",
    )
    return epochs * each


def fit(
    learner: Learner,
    task: Task,
    *,
    epochs: int,
    batch: int = 256,
    held_out: Task | None = None,
    augment: bool | None = False,
    sparing: bool = False,
    hard: bool = False,
) -> float:
    """Train `learner` and leave it on the CPU. Returns the share of the run that was kept.

    With `held_out` rows, the state with their least loss is kept, and the run ends early once
    that stops improving. With `augment`, the rows are images, and each is moved a little;
    if `sparing`, only a few are.
    With `hard`, rows that have a large loss are drawn more often.
    """
    device = pick_device(task.settings.device)
    move = Mover(task, device, sparing) if augment else None
    learner.to(device).train()
    codes, labels = _tensors(task, device)
    checked = None if held_out is None else _tensors(held_out, device)
    optimizers = [_Adam(group) for group in learner.groups() if group.parameters]
    batch = min(batch, len(task))
    steps = steps_of(task, epochs, batch)
    # Once glibc has freed a block this large, it stops returning each step's arrays to the system.
    torch.empty(31 << 20, dtype=torch.uint8)
    draws = (HardDraws if hard else Draws)(len(task), batch, task.settings.seed, device)
    batches = iter(draws)
    clock = torch.zeros((), dtype=torch.int64, device=device)

    def step(rows: Tensor, rates: Tensor) -> None:
        x = move(codes, rows, clock.add_(1_000_003)) if move else codes.index_select(0, rows)
        draws.mean(rows, learner(x, labels[rows])).backward()
        for optimizer, rate in zip(optimizers, rates, strict=True):
            optimizer.step(*rate)

    schedule = torch.stack([each.group.rates(steps) for each in optimizers], dim=1).to(device)
    run: Callable[..., None] = step
    if device.type == "cuda" and learner.replayable:
        run = _replayed(step, torch.arange(batch, device=device), torch.zeros_like(schedule[0]))
    best, kept, state, stale = math.inf, 1.0, None, 0
    counter = range(1, steps + 1)
    bar = tqdm(counter, "training", unit="step", leave=False, disable=not task.progress)
    with bar, torch.enable_grad(), _threads_for(learner), _precision_for(learner):
        for count in bar:
            run(next(batches), schedule[count - 1])
            if checked is None or count * _CHECKS % steps >= _CHECKS:
                continue
            loss, stale = _mean_loss(learner, *checked), stale + 1
            if loss < best:
                best, kept, stale = loss, count / steps, 0
                state = {name: value.clone() for name, value in learner.state_dict().items()}
            elif stale >= _PATIENCE and count > steps / 2 and loss > 1.2 * best:
                break
    if state is not None:
        learner.load_state_dict(state)
    learner.cpu().eval()
    return kept
