"""Prints, as JSON, headers and the ICRS positions that astropy gives a grid of their pixels.

Usage: astropy_positions.py FILE...

The headers are those of the files' images that have a gnomonic WCS, and made ones of each form.
"""

import itertools
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS

rng = np.random.default_rng(1)
STEP = 0.3 / 3600

MATRICES: dict[str, dict[str, Any]] = {
    "CD": {"CD1_1": -0.8 * STEP, "CD1_2": 0.6 * STEP, "CD2_1": 0.61 * STEP, "CD2_2": 0.79 * STEP},
    "PC": {"PC1_1": 0.8, "PC1_2": 0.6, "PC2_1": -0.6, "PC2_2": 0.8, "CDELT1": -STEP, "CDELT2": 1.1 * STEP},
    "CROTA2": {"CROTA2": 123.0, "CDELT1": -STEP, "CDELT2": 1.1 * STEP},
    "CDELT": {"CDELT1": STEP, "CDELT2": STEP},
}
CENTRES = [(150.0, 2.0), (359.99, -30.0), (0.0, 0.0), (40.0, 90.0), (200.0, -90.0), (10.0, 89.98)]


def types(code: str, first: str = "RA--", second: str = "DEC-") -> dict[str, Any]:
    return {"CTYPE1": f"{first}-{code}", "CTYPE2": f"{second}-{code}"}


def sip() -> dict[str, Any]:
    terms = {f"{a}_{i}_{j}": rng.normal() * 3 / 2000 ** (i + j) for a in "AB" for i in range(6) for j in range(6 - i)}
    return {**types("TAN-SIP"), "A_ORDER": 5, "B_ORDER": 5, **terms}


def tpv(code: str) -> dict[str, Any]:
    return {**types(code), **{f"PV{a}_{m}": (m == 1) + 0.003 * rng.normal() for a in (1, 2) for m in range(40)}}


def made() -> Iterator[tuple[str, dict[str, Any]]]:
    frame = {"NAXIS": 2, "NAXIS1": 4096, "NAXIS2": 4096, "CRPIX1": 2048.5, "CRPIX2": 1900.0, **types("TAN")}
    for (form, matrix), (ra, dec) in itertools.product(MATRICES.items(), CENTRES):
        yield f"{form} at {ra} {dec}", {**frame, **matrix, "CRVAL1": ra, "CRVAL2": dec}
    for ra, dec in CENTRES:
        base = {**frame, **MATRICES["CD"], "CRVAL1": ra, "CRVAL2": dec}
        yield f"SIP at {ra} {dec}", base | sip()
        yield f"TPV at {ra} {dec}", base | tpv("TPV")
        yield f"LONPOLE at {ra} {dec}", base | {"LONPOLE": 75.0}
        yield f"Galactic at {ra} {dec}", base | types("TAN", "GLON", "GLAT")
    base = {**frame, "CRVAL1": 30.0, "CRVAL2": 50.0}
    yield "TAN with PV cards", base | MATRICES["CD"] | tpv("TAN")
    for form, matrix in MATRICES.items():
        yield f"{form} with Dec first", base | matrix | types("TAN", "DEC-", "RA--")
    arcseconds = {"CUNIT1": "arcsec", "CUNIT2": "arcsec", "CDELT1": -0.3, "CDELT2": 0.3}
    yield "arcseconds", base | arcseconds


def headers() -> Iterator[tuple[str, fits.Header]]:
    for name, cards in made():
        yield name, fits.Header.fromstring(fits.Header(cards).tostring())
    for path in map(Path, sys.argv[1:]):
        with fits.open(path) as hdus:
            for index, hdu in enumerate(hdus):
                if hdu.is_image and hdu.header.get("CTYPE1", "")[5:8] in ("TAN", "TPV"):
                    yield f"{path.name}[{index}]", hdu.header


def case(name: str, header: fits.Header) -> dict[str, Any]:
    x, y = (a.ravel() for a in np.meshgrid(*(np.linspace(-0.5, header[f"NAXIS{n}"] - 0.5, 7) for n in (1, 2))))
    wcs = WCS(header, naxis=2)
    world = wcs.pixel_to_world(x, y)
    # FK5 is taken as ICRS.
    world = (world.icrs if world.name == "galactic" else world).spherical
    cards = "".join(card.image for card in header.cards if not card.keyword.startswith(("NAXIS", "XTENSION")))
    return {"Name": name, "Cards": cards, "Points": np.column_stack([x, y, world.lon.deg, world.lat.deg]).tolist()}


warnings.simplefilter("ignore")
with open(1, "w", closefd=False) as out:
    sys.stdout = sys.stderr  # astropy logs to stdout
    json.dump([case(name, header) for name, header in headers()], out)
