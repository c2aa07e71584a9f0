"""Save one small table in each way that astropy, pandas and pyarrow can."""

import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from astropy.io.votable import from_table
from astropy.table import MaskedColumn, Table


def main(folder: Path) -> None:
    table = Table()
    table["objID"] = np.array([1237649770260463687, 1237649770260463688, 5])
    table["specObjID"] = np.array([2**64 - 1, 2**63, 0], dtype=np.uint64)
    table["ra"] = MaskedColumn([10.5, 7.0, 359.25], mask=[False, True, False], unit="deg")
    table["n"] = MaskedColumn([-3, 4, 5], mask=[False, False, True], dtype=np.int16)
    table["class"] = ["GALAXY", "a, b", "QSO"]
    table["mag"] = np.array([[1.5, 2.5], [3.5, np.nan], [5.5, 6.5]], dtype=np.float32)
    table.write(folder / "astropy.fits")
    table.write(folder / "astropy.fits.gz")
    table.write(folder / "astropy.parquet")
    table.write(folder / "astropy.ecsv")
    table.write(folder / "astropy-masks.ecsv", delimiter=",", serialize_method="data_mask")
    table["specObjID"] = table["specObjID"].astype(str)  # A VOTable has no unsigned long.
    for form in ("tabledata", "binary", "binary2"):
        votable = from_table(table)
        votable.get_first_table().get_field_by_id("n").values.null = 5
        votable.to_xml(str(folder / f"{form}.vot"), tabledata_format=form)

    arrow = pa.table(
        {
            "objID": [int(i) for i in table["objID"]],
            "specObjID": pa.array([Decimal(i) for i in table["specObjID"]], pa.decimal128(20, 0)),
            "ra": pa.array([10.5, None, 359.25], pa.float32()),
            "n": pa.array([-3, 4, None], pa.int8()),
            "class": pa.array(list(map(str, table["class"]))).dictionary_encode(),
            "mag": [[1.5, 2.5], [3.5, None], [5.5, 6.5]],
        }
    )
    pq.write_table(arrow, folder / "arrow-zstd.parquet", compression="zstd", row_group_size=2)
    pq.write_table(arrow, folder / "arrow-v2.parquet", data_page_version="2.0", use_dictionary=False)
    frame = arrow.to_pandas()
    frame["mag"] = ["[1.5, 2.5]", "[3.5, nan]", "[5.5, 6.5]"]
    frame.to_csv(folder / "pandas.csv")
    frame.to_csv(folder / "pandas.tsv.bz2", sep="\t", index=False)
    frame.to_csv(folder / "pandas.csv.zip", index=False, na_rep="NULL")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
