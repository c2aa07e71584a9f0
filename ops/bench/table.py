"""Time `nightshift score --baseline-only` against pandas and XGBoost, in turns."""

import argparse
import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import race


def make_tables(galaxies: Path, rows: int, folder: Path) -> None:
    """Draw real galaxies, each scattered by its errors, as SkyServer would give them."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    rng = np.random.default_rng(1)
    real = pd.concat(
        pd.read_csv(galaxies / f"{name}-train.csv").rename(columns=lambda c: c.removeprefix("dered_"))
        for name in ("main", "boss")
    )
    drawn = real.sample(rows, replace=True, random_state=1)
    table = pd.DataFrame({"objID": 1237649770260463687 + np.arange(rows)})
    table["ra"], table["dec"] = rng.uniform(0, 360, rows).round(7), rng.uniform(-10, 70, rows).round(7)
    for band in "ugriz":
        errors = drawn[f"err_{band}"].to_numpy()
        table[f"dered_{band}"] = (drawn[band].to_numpy() + rng.normal(0, np.minimum(errors, 0.1))).clip(10, 35).round(5)
        table[f"err_{band}"] = errors
    pyarrow.csv.write_csv(pa.Table.from_pandas(table), folder / "in.csv")
    table.to_parquet(folder / "in.parquet")


def largest_difference(ours: Path, theirs: Path) -> float:
    import numpy as np
    import pandas as pd

    a, b = (pd.read_csv(p, engine="pyarrow") if p.suffix == ".csv" else pd.read_parquet(p) for p in (ours, theirs))
    assert (a["source_id"] == b["objID"]).all()
    return float(np.abs(a["z_baseline"].to_numpy() - b["z_baseline"].to_numpy()).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("binary", "galaxies", "bundle"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    # Tables are held in another process, since a child's peak memory starts at its parent's.
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1) as worker:
        folder = Path(name)
        worker.submit(make_tables, args.galaxies, args.rows, folder).result()
        with zipfile.ZipFile(args.bundle) as bundle:
            model = bundle.extract("baseline.json", folder)
        for suffix in (".csv", ".parquet"):
            source, ours, theirs = (folder / f"{stem}{suffix}" for stem in ("in", "ours", "theirs"))
            print(f"{args.rows} rows in {suffix}")
            race(
                [args.binary, "score", source, "--baseline-only", "--model", args.bundle, "--out", ours],
                [sys.executable, Path(__file__).with_name("table_peer.py"), model, source, theirs],
                [ours, theirs],
                args.repeats,
            )
            difference = worker.submit(largest_difference, ours, theirs).result()
            print(f"z_baseline differs by at most {difference:.1g}")
            if not difference <= 1e-6:
                sys.exit("the two sides disagree")


if __name__ == "__main__":
    main()
