"""Train the detector on a GPU or a CPU. Run the same command again to resume."""

import argparse
import signal
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch.optim import Optimizer

from tools.training import corpus, synthetic
from tools.training.front_end import FrontEnd
from tools.training.models import MODELS
from tools.training.network import Network
from tools.training.precision import FastestCasts
from tools.training.step import GradientStep

_WARM_UP_STEPS = 100
_SAVE_EVERY_S = 30


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0


def make_optimisers(network: Network) -> list[Optimizer]:
    """Muon for the matrices and AdamW for the rest, scaled to share one learning rate."""
    free = {n: p for n, p in network.named_parameters() if p.requires_grad}
    matrices = {n: p for n, p in free.items() if "weight" in n and p.ndim == 2}
    rest = [p for n, p in free.items() if n not in matrices]
    return [
        torch.optim.Muon(matrices.values(), weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0.01),
    ]


def rate_factor(progress: Progress, total_s: float) -> float:
    """Warm up, hold, then fall to zero over the last 70% of the planned time."""
    left = max(0.0, 1 - progress.seconds / total_s)
    return min((progress.steps + 1) / _WARM_UP_STEPS, 1, left / 0.7)


def save(path: Path, network: Network, optimisers: list[Optimizer], progress: Progress) -> None:
    states = [optimiser.state_dict() for optimiser in optimisers]
    partial = path.with_suffix(".partial")
    torch.save(
        {"network": network.state_dict(), "optimisers": states, "progress": asdict(progress)},
        partial,
    )
    partial.replace(path)


def train(args: argparse.Namespace) -> None:
    deadline = time.monotonic() + 60 * args.stop_after_minutes
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    batch = args.batch or (32 if device.type == "cuda" else 4)
    model = MODELS[args.model]
    hops = 768 if device.type == "cuda" else model.cpu_hops
    torch.set_num_threads(args.threads)
    torch.set_flush_denormal(True)
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.manual_seed(args.seed)

    network, progress = model.network().to(device), Progress()
    optimisers = make_optimisers(network)
    args.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    if args.checkpoint.exists():
        saved = torch.load(args.checkpoint, device)
        network.load_state_dict(saved["network"])
        for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        progress = Progress(**saved["progress"])
    elif args.start_from:
        network.start_from(torch.load(args.start_from, device)["network"])

    seed = args.seed + progress.steps  # a resumed run must not replay its scenes
    torch.manual_seed(seed)
    made_up = synthetic.make(args.synthetic_clips, seed)
    mixer = model.mixer(corpus.load(args.corpus), made_up, hops, device, seed)
    front_end = FrontEnd(hops).to(device)
    loss = model.loss(network, front_end).to(device)
    step = GradientStep(network, front_end, loss, mixer.mix(batch))

    interrupts: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: interrupts.append(received))
    totals, counted_from = torch.zeros(3, device=device), progress.steps
    saved_at = ticked_at = time.monotonic()
    finished = progress.seconds >= 60 * args.minutes
    while not finished:
        totals += step(mixer.mix(batch))
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = args.learning_rate * rate_factor(progress, 60 * args.minutes)
            with FastestCasts():
                optimiser.step()
        now = time.monotonic()
        progress.steps += 1
        progress.seconds += now - ticked_at
        ticked_at = now
        finished = bool(interrupts) or now > deadline or progress.seconds >= 60 * args.minutes
        if finished or now - saved_at > _SAVE_EVERY_S:
            save(args.checkpoint, network, optimisers, progress)
            means = (totals / (progress.steps - counted_from)).tolist()
            terms = ", ".join(f"{n} {m:.3f}" for n, m in zip(loss.term_names, means, strict=True))
            print(f"step {progress.steps}, {progress.seconds / 60:.1f} min: {terms}", flush=True)
            totals, counted_from, saved_at = totals.zero_(), progress.steps, now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "corpus", type=Path, nargs="+", help="folders with a manifest.csv; only train rows are read"
    )
    add("--model", choices=MODELS, default="stems")
    add(
        "--checkpoint", type=Path, help="default: runs/detector.pt, or runs/MODEL.pt for the others"
    )
    add("--minutes", type=float, required=True, help="length of the whole schedule")
    add("--stop-after-minutes", type=float, default=float("inf"), help="pause after this long")
    add("--start-from", type=Path, help="weights for a new run to start with")
    add("--learning-rate", type=float, default=4e-3)
    add("--batch", type=int, help="scenes a step (default: 32 on a GPU, 4 on a CPU)")
    add("--synthetic-clips", type=int, default=100, help="of each synthetic sound")
    add("--threads", type=int, default=1)
    add("--seed", type=int, default=0)
    args = parser.parse_args()
    name = "detector" if args.model == "stems" else args.model
    args.checkpoint = args.checkpoint or Path(f"runs/{name}.pt")
    train(args)


if __name__ == "__main__":
    main()
