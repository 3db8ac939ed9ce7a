"""Train a stage of the detector's recipe, on a GPU or a CPU. The same command resumes it."""

import argparse
import signal
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch.optim import Optimizer
from torch.optim.swa_utils import get_ema_multi_avg_fn

from tools.training.bank import Bank
from tools.training.identity_spectra import identity_steps
from tools.training.order_steps import order_steps
from tools.training.precision import FastestCasts
from tools.training.recipe import SHIPPED_RECIPE, Recipe, Stage
from tools.training.scenes import SceneMixer
from tools.training.step import GradientSteps, Objective, Terms, batches

_WARM_UP_STEPS = 100
_SAVE_EVERY_S = 30
_RECORD_EVERY_STEPS = 50


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0


class Run:
    """All that a checkpoint holds."""

    def __init__(self, recipe: Recipe, stage: Stage, device: torch.device) -> None:
        self.objective, self.progress = Objective(recipe.loss, stage).to(device), Progress()
        self.network, self._stage = self.objective.network, stage
        self.optimisers = _optimisers(self.objective)
        self._is_on_gpu = device.type == "cuda"
        self._recording: torch.cuda.CUDAGraph | None = None
        self._average = get_ema_multi_avg_fn(1 - 1 / recipe.average_steps)
        self._averaged = deepcopy(self.network)

    def learn(self) -> None:
        """The rate warms up, holds, and falls to zero over the last 70% of the planned time."""
        left = max(0.0, 1 - self.progress.seconds / (60 * self._stage.minutes))
        factor = min((self.progress.steps + 1) / _WARM_UP_STEPS, 1, left / 0.7)
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self._stage.learning_rate * factor
        muon, adam = self.optimisers
        adam.step()
        if self._is_on_gpu and muon.state:
            self._replayed(muon).replay()
        else:
            with FastestCasts():
                muon.step()
        self._average(list(self._averaged.parameters()), list(self.network.parameters()), 1)
        self.progress.steps += 1

    def _replayed(self, muon: Optimizer) -> torch.cuda.CUDAGraph:
        """Its step is many small kernels. A recording holds the rate, so it is often renewed."""
        if not self._recording or self.progress.steps % _RECORD_EVERY_STEPS == 0:
            self._recording = torch.cuda.CUDAGraph()
            with torch.cuda.stream(torch.cuda.Stream()):
                self._recording.capture_begin()
                muon.step()
                self._recording.capture_end()
        return self._recording

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        saved = {
            "parts": self._stage.parts,
            "network": self.network.state_dict(),
            "averaged": self._averaged.state_dict(),
            "identities": self.objective.identity_loss.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
            "progress": asdict(self.progress),
        }
        torch.save(saved, partial)
        partial.replace(path)

    def start_from(self, path: Path) -> None:
        saved = torch.load(path, "cpu")
        self.network.take(saved["network"], saved["parts"])
        self._averaged.load_state_dict(self.network.state_dict())
        if "identity" in saved["parts"] and "identities" in saved:
            self.objective.identity_loss.load_state_dict(saved["identities"])

    def resume(self, path: Path) -> None:
        saved = torch.load(path, "cpu")
        self.network.load_state_dict(saved["network"])
        self._averaged.load_state_dict(saved["averaged"])
        self.objective.identity_loss.load_state_dict(saved["identities"])
        for optimiser, state in zip(self.optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        self.progress = Progress(**saved["progress"])


def _optimisers(objective: Objective) -> list[Optimizer]:
    """Muon for the matrices and AdamW for the rest, scaled to share one learning rate."""
    named = {n: p for n, p in objective.named_parameters() if p.requires_grad}
    matrices = {n: p for n, p in named.items() if "weight" in n and p.ndim == 2}
    rest = [p for n, p in named.items() if n not in matrices]
    return [
        torch.optim.Muon(matrices.values(), weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01),
    ]


def _steps(run: Run, bank: Bank, recipe: Recipe, device: torch.device) -> Iterator[Terms]:
    """Each fills the gradients."""
    objective, stage = run.objective, run.objective.stage
    seed = recipe.seed + run.progress.steps  # a resumed run must not replay its scenes
    torch.manual_seed(seed)
    if stage.parts == ["identity"]:
        return identity_steps(objective, bank, device)
    source = batches(SceneMixer(bank, recipe, stage.batch, device, seed), stage.batch, device)
    if stage.parts == ["describer"]:
        return order_steps(objective, source)
    return iter(GradientSteps(objective, source))


def train(args: argparse.Namespace) -> None:
    deadline = time.monotonic() + 60 * args.stop_after_minutes
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    recipe = Recipe.read(args.recipe)
    if args.stage not in recipe.stages:
        raise SystemExit(f"{args.recipe} has no stage '{args.stage}', but {list(recipe.stages)}.")
    stage, checkpoint = recipe.stages[args.stage], args.runs / f"{args.stage}.pt"
    torch.set_num_threads(args.threads)
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.manual_seed(recipe.seed)

    run = Run(recipe, stage, device)
    args.runs.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        run.resume(checkpoint)
        done = f"{run.progress.seconds / 60:.1f} of {stage.minutes:g} minutes"
        print(f"Resuming {checkpoint} after {done}. To start anew, delete it.", flush=True)
    else:
        for path in args.start_from:
            run.start_from(path)
    if args.compile:
        run.objective.compile_parts()
    steps, progress = _steps(run, Bank(args.bank), recipe, device), run.progress

    interrupts: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: interrupts.append(received))
    # On a CPU, other work on the machine must not use up the schedule.
    clock = time.monotonic if device.type == "cuda" else time.thread_time
    totals: Terms = {}
    counted_from, saved_at, ticked_at = progress.steps, time.monotonic(), clock()
    finished = progress.seconds >= 60 * stage.minutes
    while not finished:
        totals = {name: totals.get(name, 0) + term for name, term in next(steps).items()}
        run.learn()
        before, ticked_at, now = ticked_at, clock(), time.monotonic()
        progress.seconds += ticked_at - before
        finished = bool(interrupts) or now > deadline or progress.seconds >= 60 * stage.minutes
        if finished or now - saved_at > _SAVE_EVERY_S:
            run.save(checkpoint)
            count = progress.steps - counted_from
            terms = ", ".join(f"{name} {total / count:.3f}" for name, total in totals.items())
            print(f"step {progress.steps}, {progress.seconds / 60:.1f} min: {terms}", flush=True)
            totals, counted_from, saved_at = {}, progress.steps, now


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("bank", type=Path, help="a folder that tools.training.bank wrote")
    add("stage", help="one of the recipe's")
    add("--recipe", type=Path, default=SHIPPED_RECIPE)
    add("--runs", type=Path, default=Path("runs"), help="the folder for the checkpoint STAGE.pt")
    add("--start-from", type=Path, nargs="+", default=[], help="each gives the parts it trained")
    add("--stop-after-minutes", type=float, default=float("inf"), help="pause after this long")
    add("--compile", action="store_true", help="faster steps, after some minutes of compiling")
    add("--threads", type=int, default=1)
    train(parser.parse_args(arguments))


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    main()
