"""Quality, delay, CPU and memory of stream-asa beside RNNoise and DeepFilterNet3, in one run."""

import argparse
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import soundfile

from stream_asa.demo import DEMO_RECORDING
from stream_asa.dsp.arrays import Floats
from stream_asa.errors import UserError
from tools import systems
from tools.systems import BLOCK_SAMPLES, PEER_RATE_HZ, System

_ROUNDS = 7
_SHIPPED = ("stems", "talkers", "sources", "oscillators")


def cpu_share(make_system: Callable[[], System], blocks: Floats) -> float:
    """CPU time over the audio's length."""
    process: Callable[[Floats], object]
    if make_system is systems.rnnoise:
        process, blocks = systems.bare_rnnoise(), blocks * systems.RNNOISE_SCALE
    else:
        process = make_system().process
    started_s = time.process_time()
    for block in blocks:
        process(block)
    return (time.process_time() - started_s) * PEER_RATE_HZ / blocks.size


def memory_mb(make_system: Callable[[], System], blocks: Floats) -> float:
    """Run in a fresh process: what loading and running the system adds to it."""
    before = psutil.Process().memory_info().rss
    system = make_system()
    system.separate(blocks.ravel())
    return float(psutil.Process().memory_info().rss - before) / 1e6


def live_report(preset: str) -> str:
    """Starts `run` on the default devices twice; the first start fills the compile cache."""
    for _ in range(2):
        started_s = time.perf_counter()
        command = [sys.executable, "-m", "stream_asa", "run", preset]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
            meter_lines = (line for line in run.stdout or () if "dropouts" in line)
            if not next(meter_lines, None):
                raise UserError(f"'run {preset}' did not start. Mend that, or leave out --live.")
            start_s = time.perf_counter() - started_s
            time.sleep(3)
            engine, chain = psutil.Process(run.pid).children(recursive=True)
            engine_mb, chain_mb = (each.memory_info().rss / 1e6 for each in (engine, chain))
            run.terminate()
            run.communicate()
    return (
        f"Live `{preset}`: sound {start_s:.1f} s after a warm start; "
        f"engine {engine_mb:.0f} MB, chain {chain_mb:.0f} MB."
    )


def quality(scenes: Path, make_system: Callable[[], System]) -> dict[str, str]:
    """On the sets that the system is meant for."""
    # Imported here, to keep it out of the memory figures.
    from tools.scoring import STEM_SETS, TALKER_SETS, headline, score_folder

    streams = make_system().process(np.zeros(BLOCK_SAMPLES, np.float32))
    sets = STEM_SETS if "voice" in streams else ("four",) if len(streams) > 3 else TALKER_SETS
    scores = headline(score_folder(scenes, make_system, PEER_RATE_HZ, sets))
    return {key: "" if value is None else f"{value:.2f}" for key, value in scores.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, nargs="?", help="without it, quality is left out")
    parser.add_argument("--preset", action="append", help="repeatable; default: all that differ")
    parser.add_argument("--live", action="store_true", help="also start on the default devices")
    args = parser.parse_args()
    presets = args.preset or _SHIPPED
    makers: dict[str, Callable[[], System]] = {f"`{p}`": partial(systems.ours, p) for p in presets}
    if not args.preset:
        late = ["detector.lookahead=true"]
        makers["`stems`, looking ahead"] = partial(systems.ours, "stems", settings=late)
    makers |= {"RNNoise": systems.rnnoise, "DeepFilterNet3": systems.deepfilternet3}
    blocks = soundfile.read(DEMO_RECORDING, dtype="float32")[0].reshape(-1, BLOCK_SAMPLES)
    # The systems take turns, so that a busy moment on the machine slows them alike.
    rounds = [[cpu_share(maker, blocks) for maker in makers.values()] for _ in range(_ROUNDS)]
    shares = dict(zip(makers, np.median(rounds, axis=0), strict=True))

    for number, (name, maker) in enumerate(makers.items()):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            added_mb = fresh.apply(memory_mb, (maker, blocks))
        row = {
            "System": name,
            "Delay": f"{1000 * maker().delay_samples / PEER_RATE_HZ:.1f} ms",
            "CPU": f"{shares[name]:.1%}",
            "CPU / RNNoise": f"{shares[name] / shares['RNNoise']:.2f}",
            "Memory": f"{added_mb:.0f} MB",
        }
        if args.scenes:
            row |= quality(args.scenes, maker)
        if number == 0:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        print(f"| {' | '.join(row.values())} |", flush=True)
    if args.live:
        print("", *map(live_report, presets), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
