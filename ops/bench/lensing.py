"""Time `nightshift score` on an nside 1024 sky against healpy, SciPy and PyTorch, in turns."""

import argparse
import csv
import statistics
import sys
import tempfile
from pathlib import Path

from timing import race, run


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
        race(
            [args.binary, "score", sky, "--model", args.bundle, "--out", ours],
            [sys.executable, Path(__file__).with_name("lensing_peer.py"), args.bundle, sky, theirs],
            [ours, theirs],
            args.repeats,
        )
        for method in ("cnn", "power_spectrum"):
            s8, other = mean_s8(ours, method), mean_s8(theirs, method)
            print(f"{method}: S8 is {s8:.3f}, and {other:.3f} in the mean of the peer's patches")
            if not abs(s8 - other) <= 0.04:
                sys.exit("the two sides disagree")


if __name__ == "__main__":
    main()
