"""Read the tables of TestOtherToolsReadOurTables with astropy, pandas and qp."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import qp
from astropy.table import Table

IDS = [1237649770260463687, 1237649770260463688, None]
NAMES = ["=1+1", 'NGC 5866, "Spindle" <é&>', None]
TIME = pd.Timestamp("2026-03-01T04:05:06.000007Z")
QUANTILES = [[0.1, 0.2, 0.4], [0.5, 0.6, 0.9], None]


def plain(cell: Any) -> Any:
    """Return a cell as Python values, with None for each way of saying NULL."""
    if isinstance(cell, bytes):
        cell = cell.decode()
    if isinstance(cell, str) and cell.startswith("["):
        cell = json.loads(cell)
    if cell is np.ma.masked:
        return None
    if isinstance(cell, list | np.ndarray):
        items = [plain(item) for item in cell]
        while items and items[-1] is None:  # FITS pads its arrays.
            items.pop()
        return items or None
    if pd.isna(cell) or (isinstance(cell, str) and not cell):
        return None
    if isinstance(cell, float | np.floating):
        return round(float(cell), 6)
    return cell.item() if isinstance(cell, np.integer | np.bool_) else cell


def check(reader: str, table: Any) -> None:
    expected: dict[str, list[Any]] = {
        "source_id": IDS,
        "count": [1, -2, 2**63 - 1],
        "ra": [359.999999, None, float("inf")],
        "z_phot": [0.25, 0.5, None],
        "name": ["'=1+1", *NAMES[1:]] if ".csv" in reader else NAMES,
        "good": [True, False, True],
        "seen": [False, None, True],
        "z_quantiles": QUANTILES,
        "tiles": [[IDS[0], 7], [8], None],
        "flags": [["edge", 'a "b", c'], None, None],
    }
    for name, want in expected.items():
        got = [plain(cell) for cell in table[name]]
        if reader == "astropy .csv" and name in ("good", "seen"):  # It has no booleans there.
            got = [cell and json.loads(cell) for cell in got]
        assert got == want, f"{reader}: {name} is {got}, not {want}"
    times = [plain(cell) for cell in table["observed_at"]]
    assert pd.to_datetime(times[0], utc=True) == TIME and times[2] is None, (reader, times)


def check_descriptions(reader: str, table: Table) -> None:
    assert table["ra"].unit == "deg", reader
    assert table["ra"].description == "Right ascension α: 'ICRS' " + "& so on " * 12 + "<end>", reader
    assert table["source_id"].description == "The survey's own id.", reader


def check_ensemble(path: Path) -> None:
    ensemble = qp.read(str(path))
    assert ensemble.npdf == 3
    np.testing.assert_allclose(ensemble.ppf([0.1, 0.5, 0.9])[:2], QUANTILES[:2], atol=1e-6)  # type: ignore[arg-type]
    assert ensemble.cdf(0.0)[2] == 1, "a row with no distribution must add nothing to an n(z)"
    assert list(ensemble.ancil["source_id"][:2]) == IDS[:2]


def main(folder: Path) -> None:
    for suffix in (".csv", ".ecsv", ".fits", ".parquet", ".vot"):
        options = {".fits": {"hdu": 1}, ".vot": {"verify": "exception"}}.get(suffix, {})
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            table = Table.read(folder / f"full{suffix}", **options)  # type: ignore[arg-type]
            empty = Table.read(folder / f"empty{suffix}", **options)  # type: ignore[arg-type]
        check(f"astropy {suffix}", table)
        assert len(empty) == 0 and empty.colnames == table.colnames, (suffix, table.colnames)
        if suffix != ".csv":
            check_descriptions(suffix, table)
        if suffix in (".fits", ".vot"):  # pandas reads these through astropy.
            frame = table["source_id", "ra", "good"].to_pandas()
            assert [plain(cell) for cell in frame["source_id"]] == IDS, suffix
    check("pandas .parquet", pd.read_parquet(folder / "full.parquet"))
    check("pandas .csv", pd.read_csv(folder / "full.csv", dtype_backend="numpy_nullable"))
    check_ensemble(folder / "full.fits")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
