"""Score a table with pandas and XGBoost, each at its fastest setting.

Usage: table_peer.py MODEL.json IN OUT
"""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import xgboost


def main(model: str, source: str, target: str) -> None:
    booster = xgboost.Booster(model_file=model)
    table = pd.read_csv(source, engine="pyarrow") if source.endswith(".csv") else pd.read_parquet(source)
    mags = table[[f"dered_{band}" for band in "ugriz"]].to_numpy()
    features = np.full((len(table), booster.num_features()), np.nan, dtype=np.float32)
    features[:, :5] = mags
    features[:, 5:9] = mags[:, :-1] - mags[:, 1:]
    table["z_baseline"] = np.maximum(booster.inplace_predict(features), 0)
    if target.endswith(".csv"):  # DataFrame.to_csv is several times slower.
        pyarrow.csv.write_csv(pa.Table.from_pandas(table), target)
    else:
        table.to_parquet(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
