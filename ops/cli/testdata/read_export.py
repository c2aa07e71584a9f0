"""Check that astropy and pandas read from each exported file what the catalog holds."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from astropy.table import Table


def check(reader: str, table: Any, rows: list[dict[str, Any]]) -> None:
    by_id = {row["object_id"]: row for row in rows}
    assert sorted(table["object_id"]) == sorted(by_id), reader
    rows = [by_id[object_id] for object_id in table["object_id"]]
    assert list(table.columns)[: len(rows[0])] == list(rows[0]), (reader, table.columns)
    for name in ("source_id", "ra", "dec", "mjd"):
        assert np.asarray(table[name]).tolist() == [row[name] for row in rows], (reader, name)
    for name in ("mag_r", "z_phot"):
        assert np.array_equal(np.float32(table[name]), np.float32([row[name] for row in rows])), (reader, name)
    quantiles = [json.loads(cell) if isinstance(cell, str) else cell for cell in table["z_quantiles"]]
    assert np.array_equal(
        np.array(quantiles, np.float32), np.array([row["z_quantiles"] for row in rows], np.float32)
    ), reader
    # A spreadsheet would take the bare name for a formula.
    name = "'=1+1" if reader.endswith(".csv") else "=1+1"
    assert {cell.decode() if isinstance(cell, bytes) else cell for cell in table["tile"]} == {name}, reader
    assert all(cell is np.ma.masked or pd.isna(cell) for cell in table["z_spec"]), reader


def main(folder: Path) -> None:
    rows = json.load(sys.stdin)
    for suffix in (".csv", ".ecsv", ".fits", ".parquet", ".vot"):
        options: dict[str, Any] = {"hdu": 1} if suffix == ".fits" else {}
        table = Table.read(folder / f"galaxies{suffix}", **options)
        check(f"astropy {suffix}", table, rows)
        if suffix != ".csv":
            assert [table[name].unit for name in ("ra", "mag_r", "petro_radius", "mjd")] == [
                "deg",
                "mag",
                "arcsec",
                "d",
            ], suffix
            assert table["dec"].description == "Declination, ICRS.", suffix
        if suffix in (".fits", ".vot"):  # pandas reads these through astropy.
            assert set(table["source_id", "ra"].to_pandas()["source_id"]) == {row["source_id"] for row in rows}, suffix
    check("pandas .parquet", pd.read_parquet(folder / "galaxies.parquet"), rows)
    check("pandas .csv", pd.read_csv(folder / "galaxies.csv", float_precision="round_trip"), rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
