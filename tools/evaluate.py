"""Score a preset on a folder of scenes: SI-SDR gain in dB for each part, PESQ and STOI."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from stream_asa.errors import UserError
from tools import systems
from tools.scoring import headline, score_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="holds <set>-<number>/{mix,<part>...}.wav")
    parser.add_argument("--preset", default="stems")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rate", type=int, default=48_000, help="resample the scenes to this")
    parser.add_argument("--only", nargs="+", default=[], metavar="SET", help="default: all sets")
    parser.add_argument(
        "--rooms", type=Path, help="a folder of responses, one for each scene in turn"
    )
    args = parser.parse_args()
    try:
        make_system = partial(systems.ours, args.preset, args.rate, args.set)
        scores = score_folder(args.scenes, make_system, args.rate, args.only, args.rooms)
    except UserError as error:
        raise SystemExit(f"error: {error}") from None
    for name, measures in scores.items():
        means = ", ".join(f"{key} {np.mean(values):.2f}" for key, values in measures.items())
        print(f"{name} ({max(map(len, measures.values()))} scenes): {means}")
    if summary := [f"{k} {v:.2f}" for k, v in headline(scores).items() if v is not None]:
        print(f"\nHeadline: {', '.join(summary)}")


if __name__ == "__main__":
    main()
