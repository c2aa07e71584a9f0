"""Writes images in every layout, and records what astropy reads from them and from other files.

Usage: astropy_reads.py OUT FILE...

OUT/reads.json lists each image and table. An image's pixels are in OUT, as little-endian float32.
"""

import itertools
import json
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

rng = np.random.default_rng(1)


def scene(shape: tuple[int, ...], noise: float) -> np.ndarray:
    """Sky with bright pixels, an empty stretch, and a row that is constant."""
    pixels = rng.normal(6 * noise, noise, shape) + 200 * noise * (rng.random(shape) < 0.01)
    pixels[..., 3, 5:45] = 0
    pixels[..., 7, :] = 9
    return pixels


def integers(kind: str, shape: tuple[int, ...], noise: float) -> np.ndarray:
    limits = np.iinfo(kind)
    return scene(shape, noise).clip(limits.min, limits.max).astype(kind)


def reals(kind: str, shape: tuple[int, ...]) -> np.ndarray:
    pixels: np.ndarray = scene(shape, 0.03).astype(kind)
    pixels[..., 11, 13] = np.nan
    return pixels


def plain() -> Iterator[fits.ImageHDU]:
    for kind in ["u1", "i1", "i2", "u2", "i4", "u4", "i8"]:
        yield fits.ImageHDU(integers(kind, (23, 67), 10))
    for kind in ["f4", "f8"]:
        yield fits.ImageHDU(reals(kind, (3, 23, 67)))
    for kind in ["u1", "i2", "i4"]:
        hdu = fits.ImageHDU(integers(kind, (23, 67), 10))
        hdu.header.update(BSCALE=0.25, BZERO=-3.5, BLANK=9)
        yield hdu


def tiled() -> Iterator[fits.CompImageHDU]:
    methods = ["RICE_1", "GZIP_1", "GZIP_2", "PLIO_1", "HCOMPRESS_1", "NOCOMPRESS"]
    for method, kind, tile in itertools.product(methods, ["u1", "i2", "u2", "i4"], [None, (16, 21)]):
        if (method, kind) != ("PLIO_1", "u2"):
            yield fits.CompImageHDU(integers(kind, (45, 71), 5), compression_type=method, tile_shape=tile)
    for noise in [0.3, 1, 3, 6, 12, 25, 300, 1e4, 3e6]:  # each length of Rice code
        yield fits.CompImageHDU(integers("i4", (12, 500), noise), compression_type="RICE_1")
    for method, kind, dither in itertools.product(["RICE_1", "GZIP_2"], ["f4", "f8"], [-1, 1, 2]):
        yield fits.CompImageHDU(
            reals(kind, (45, 71)), compression_type=method, quantize_method=dither, dither_seed=9990
        )
    for method, kind in itertools.product(["GZIP_1", "GZIP_2"], ["f4", "f8"]):
        yield fits.CompImageHDU(reals(kind, (45, 71)), compression_type=method, quantize_level=0)
    # One tile that outlasts the dither sequence, and tiles that span the planes of a cube.
    yield fits.CompImageHDU(reals("f4", (150, 200)), tile_shape=(150, 200), quantize_method=1, dither_seed=7)
    yield fits.CompImageHDU(reals("f4", (5, 23, 67)), tile_shape=(2, 10, 30), quantize_method=1, dither_seed=7)
    for smooth in [0, 1]:
        pixels = integers("i4", (45, 71), 30)
        yield fits.CompImageHDU(pixels, compression_type="HCOMPRESS_1", hcomp_scale=4, hcomp_smooth=smooth)
    blank = fits.CompImageHDU(integers("i2", (45, 71), 5))
    blank.header["BLANK"] = 9
    yield blank


def write(out: Path) -> list[Path]:
    fits.HDUList([fits.PrimaryHDU(), *plain()]).writeto(out / "plain.fits", checksum=True)
    fits.HDUList([fits.PrimaryHDU(), *tiled()]).writeto(out / "tiled.fits")
    source = out / "source.fits"
    counts = integers("u2", (45, 71), 20) + 1000  # astropy wraps a lossy value that falls below 0
    fits.HDUList([fits.PrimaryHDU(reals("f4", (45, 71))), fits.ImageHDU(counts)]).writeto(source)
    for options in ["-r", "-qz 4", "-q0 4", "-g -q 0", "-g2 -w", "-h", "-h -s 2"]:
        name = out / f"fpack{options.replace(' ', '')}.fits.fz"
        subprocess.run(["fpack", *options.split(), "-O", name, source], check=True)
    return sorted(out.iterdir())


def cells(column: Any) -> list[str]:
    """Each value of a column as text, row by row."""
    return [str(v).rstrip() if isinstance(v, str) else repr(float(v)) for row in column for v in np.ravel(row)]


def main() -> None:
    warnings.simplefilter("ignore")
    out = Path(sys.argv[1])
    reads = []
    for path in write(out) + [Path(name) for name in sys.argv[2:]]:
        with fits.open(path) as hdus:
            for index, hdu in enumerate(hdus):
                read: dict[str, Any] = {"Path": str(path), "HDU": index}
                if hdu.data is None:
                    continue
                if hdu.is_image:
                    pixels = out / f"{path.name}.{index}.f4"
                    hdu.data.astype("<f4").tofile(pixels)
                    read.update(Shape=hdu.data.shape[::-1], Pixels=str(pixels))
                else:
                    read["Columns"] = {name: cells(hdu.data[name]) for name in hdu.columns.names}
                reads.append(read)
    (out / "reads.json").write_text(json.dumps(reads))


main()
