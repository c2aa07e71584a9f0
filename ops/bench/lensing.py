"""Time `nightshift score` on an nside 1024 sky against healpy, SciPy and PyTorch, in turns."""

import argparse
import csv
import statistics
import sys
import tempfile
from pathlib import Path

from table import run


def mean_s8(path: Path, method: str) -> float:
    with path.open() as file:
        return statistics.mean(float(row["s8"]) for row in csv.DictReader(file) if row["method"] == method)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "bundle"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        sky, ours, theirs = (Path(name) / file for file in ("sky.fits", "ours.csv", "theirs.csv"))
        run([args.binary, "simulate", "map", "--nside", "1024", "--galaxy-density", "100", "--out", sky])
        commands: dict[str, list[str | Path]] = {
            "nightshift": [args.binary, "score", sky, "--model", args.bundle, "--out", ours],
            "peer": [sys.executable, Path(__file__).with_name("lensing_peer.py"), args.bundle, sky, theirs],
        }
        turns = [[run(command) for command in commands.values()] for _ in range(args.repeats)]
        medians = []
        for side, runs in zip(commands, zip(*turns, strict=True), strict=True):
            seconds, cpu, memory = zip(*runs, strict=True)
            medians.append((statistics.median(seconds), statistics.median(cpu)))
            print(f"{side:11}{medians[-1][0]:6.2f} s{medians[-1][1]:6.2f} s of CPU{max(memory):6.0f} MiB")
        print(f"{medians[1][0] / medians[0][0]:.1f}x by the clock, {medians[1][1] / medians[0][1]:.1f}x by CPU time")
        for method in ("cnn", "power_spectrum"):
            s8, other = mean_s8(ours, method), mean_s8(theirs, method)
            print(f"{method}: S8 is {s8:.3f}, and {other:.3f} in the mean of the peer's patches")
            if not abs(s8 - other) <= 0.04:
                sys.exit("the two sides disagree")


if __name__ == "__main__":
    main()
