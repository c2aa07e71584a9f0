"""Time commands on inputs of growing size. Time and memory should grow no faster than the work."""

import sys
import tempfile
from pathlib import Path

from timing import Command, run

FIELDS = {
    "SDSS field, 300 galaxies": "--galaxies 300",
    "crowded: 3,000 galaxies, 10 times the stars": "--galaxies 3000 --stars 10",
    "4096 x 4096, 1,700 galaxies": "--width 4096 --height 4096 --galaxies 1700",
}


def main(binary: str) -> None:
    def report(name: str, *args: str | Path) -> None:
        seconds, cpu, memory = sorted(run([binary, *args]) for _ in range(3))[1]
        print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {memory:.0f} |", flush=True)

    print("| Work | Seconds | CPU seconds | MiB |\n|---|---|---|---|")
    for name, flags in FIELDS.items():
        with tempfile.TemporaryDirectory() as folder:
            run([binary, "simulate", "field", "--out", folder, *flags.split()])
            frames, (truth,) = sorted(Path(folder).glob("*.fits")), Path(folder).glob("*.csv")
            score: Command = ["score", "--ebv", "0", "--out", Path(folder) / "rows.fits", *frames]
            report(name, *score)
            report("the same, from its catalogue", *score, "--catalog", truth)
    for nside in ("1024", "4096"):
        with tempfile.TemporaryDirectory() as folder:
            sky = Path(folder) / "sky.fits"
            run([binary, "simulate", "map", "--nside", nside, "--galaxy-density", "30", "--out", sky])
            report(f"a sky of nside {nside}", "score", sky, "--out", Path(folder) / "rows.csv")


if __name__ == "__main__":
    main(*sys.argv[1:])
