"""Run a preset on a long stretch of audio, and compare its last minute with its first."""

import argparse
import time

import numpy as np
import psutil
import soundfile

from stream_asa import Separator
from stream_asa.demo import DEMO_RECORDING
from stream_asa.dsp.framing import USUAL_RATE_HZ, Framing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset")
    parser.add_argument("--minutes", type=int, default=60)
    args = parser.parse_args()
    hop = Framing.at(USUAL_RATE_HZ).hop_samples
    blocks = soundfile.read(DEMO_RECORDING, dtype="float32")[0].reshape(-1, hop)
    separator = Separator(args.preset)
    for block in blocks:  # compiles
        separator.process(block)
    times_ms = np.zeros(60 * USUAL_RATE_HZ // hop)
    print(f"A hop is {1000 * hop / USUAL_RATE_HZ:.2f} ms. CPU time for each, and memory:")
    for minute in range(1, args.minutes + 1):
        for i in range(len(times_ms)):
            started_s = time.thread_time()
            separator.process(blocks[((minute - 1) * len(times_ms) + i) % len(blocks)])
            times_ms[i] = 1000 * (time.thread_time() - started_s)
        if minute == 1 or minute == args.minutes or minute % 10 == 0:
            print(
                f"minute {minute}: mean {times_ms.mean():.2f} ms, 99.9th percentile "
                f"{np.percentile(times_ms, 99.9):.2f} ms, "
                f"{psutil.Process().memory_info().rss / 1e6:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
