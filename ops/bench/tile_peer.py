"""The peer of `make bench`: the reference pipeline.py, at its fastest settings.

tile_peer.py prepare FIELDS OUT   write each field's frames in each form, a catalogue, and the models
tile_peer.py serve ARGS...        pipeline.py, with a bzip2 file decompressed once where astropy does it twice
tile_peer.py cold OUT FRAME...    score one tile with saved models, on all cores
"""

import argparse
import bz2
import io
import os
import sys
from pathlib import Path
from typing import Any

import pipeline

read_file = pipeline.read


def read(path: str) -> Any:
    return read_file(io.BytesIO(bz2.decompress(Path(path).read_bytes())) if path.endswith(".bz2") else path)


pipeline.read = read


def prepare(fields: Path, out: Path) -> None:
    import shutil
    import subprocess

    import numpy as np

    for packed in fields.glob("*/frame-*.bz2"):
        plain = out / packed.stem
        plain.write_bytes(bz2.decompress(packed.read_bytes()))
        shutil.copy(packed, out)
        subprocess.run(["fpack", plain], check=True)
    objects = pipeline.fits.getdata(next(fields.glob("*/photoObj-*.fits")))
    objects = objects[(objects["NCHILD"] == 0) & (objects["OBJC_FLAGS"] & 2 == 0) & (objects["MODELMAG"] > 0).all(1)]
    objects = objects[np.argsort(objects["MODELMAG"][:, 2])[:400]]
    table = np.column_stack([objects["RA"], objects["DEC"], objects["MODELMAG"], objects["PETROTHETA"][:, 2]])
    np.savetxt(out / "sources.csv", table, "%.7f", ",", header="ra,dec,u,g,r,i,z,petro_radius", comments="")
    pipeline.start_worker(argparse.Namespace(dsn=None))
    pipeline.worker["trees"].save_model(out / "trees.ubj")
    (out / "network.onnx").write_bytes(pipeline.published_network())


def cold(out: Path, frames: list[str]) -> None:
    options = pipeline.onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    pipeline.worker.update(
        args=argparse.Namespace(frames=frames, catalog=None),
        network=pipeline.onnxruntime.InferenceSession(out / "network.onnx", options),
        trees=pipeline.xgboost.Booster(model_file=out / "trees.ubj"),
        db=None,
    )
    pipeline.score_tile(0)


if __name__ == "__main__":
    match sys.argv.pop(1):
        case "prepare":
            prepare(Path(sys.argv[1]), Path(sys.argv[2]))
        case "serve":
            pipeline.multiprocessing.set_start_method("fork")
            pipeline.main()
        case "cold":
            cold(Path(sys.argv[1]), sys.argv[2:])
        case other:
            sys.exit(f"no command {other}")
