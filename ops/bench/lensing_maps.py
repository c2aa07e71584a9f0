"""Make convergence maps with other people's code, for `nightshift evaluate lensing`.

FOLDER/synfast and FOLDER/glass get discs of 400 deg² at 8.53 galaxies/arcmin², twelve from each sky.
FOLDER/glass-skies gets the whole GLASS skies with no noise. The synfast maps have no pixel window and the
GLASS maps have one, and neither says so. FOLDER/mask.fits is a survey's footprint with holes.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import glass
import healpy as hp
import numpy as np
import pyccl as ccl

NSIDE, DENSITY, SHAPE_NOISE = 1024, 8.53, 0.29
COSMOLOGIES = [(0.276, 0.811), (0.36, 0.68), (0.22, 0.98), (0.31, 0.88), (0.45, 0.62)]
Z = np.linspace(0.1, 1.5, 1401)
SOURCES = Z**2 * np.exp(-Z / 0.24)


def universe(omega_m: float, sigma_8: float) -> ccl.Cosmology:
    fixed = {"Omega_b": 0.046, "h": 0.7, "n_s": 0.96, "Omega_g": 0, "Neff": 0}
    return ccl.Cosmology(Omega_c=omega_m - 0.046, sigma8=sigma_8, transfer_function="eisenstein_hu", **fixed)


def spectrum(cosmo: ccl.Cosmology, a: ccl.Tracer, b: ccl.Tracer, lmax: int) -> np.ndarray:
    nodes = np.unique(np.geomspace(2, lmax, 120).round())
    log_power = np.log(ccl.angular_cl(cosmo, a, b, nodes, limber_integration_method="spline"))
    # The dipole gets the quadrupole's power, since a lognormal field cannot do without one.
    return np.concatenate([[0], np.exp(np.interp(np.log(np.arange(1, lmax + 1)), np.log(nodes), log_power))])


def synfast_sky(cosmo: ccl.Cosmology, rng: np.random.Generator) -> np.ndarray:
    lensing = ccl.WeakLensingTracer(cosmo, dndz=(Z, SOURCES))
    np.random.seed(rng.integers(2**32))  # synfast draws from NumPy's global generator.
    return hp.synfast(spectrum(cosmo, lensing, lensing, 3 * NSIDE - 1), NSIDE)


class Background:
    """What GLASS asks of a cosmology."""

    hubble_distance = 2997.92458 / 0.7

    def __init__(self, cosmo: ccl.Cosmology) -> None:
        self.cosmo, self.Omega_m0 = cosmo, cosmo["Omega_m"]

    def H_over_H0(self, z: float) -> float:
        return float(self.cosmo.h_over_h0(1 / (1 + z)))

    def transverse_comoving_distance(self, z: float | list[float], far: float | None = None) -> np.ndarray:
        near = self.cosmo.comoving_radial_distance(1 / (1 + np.asarray(z, dtype=float)))
        return near if far is None else self.transverse_comoving_distance(far) - near


def glass_sky(cosmo: ccl.Cosmology, rng: np.random.Generator) -> np.ndarray:
    """Lens through 14 correlated lognormal shells of matter."""
    lmax = 5 * NSIDE // 2
    shells = glass.linear_windows(np.linspace(0, 1.5, 16))
    tracers = [
        ccl.NumberCountsTracer(cosmo, dndz=(s.za, s.wa), bias=(s.za, np.ones_like(s.za)), has_rsd=False) for s in shells
    ]
    # healpy would download its table of the pixel window, which this is close to.
    window = np.exp(-((1.033 * hp.nside2resol(NSIDE) * np.arange(lmax + 1)) ** 2) / 12)
    spectra = [
        spectrum(cosmo, tracers[i], tracers[j], lmax) * window if i - j <= 1 else np.array([])
        for i, j in glass.spectra_indices(len(shells))
    ]
    fields = glass.lognormal_fields(shells)
    gaussian = glass.solve_gaussian_spectra(fields, spectra)
    lens = glass.MultiPlaneConvergence(Background(cosmo))
    shares = glass.partition(Z, SOURCES, shells)
    kappa = np.zeros(hp.nside2npix(NSIDE))
    for shell, share, matter in zip(
        shells, shares, glass.generate(fields, gaussian, NSIDE, ncorr=1, rng=rng), strict=True
    ):
        lens.add_window(matter, shell)
        kappa += share / shares.sum() * lens.kappa
    return kappa


def add(folder: Path, name: str, kappa: np.ndarray, at: tuple[float, float], cards: list[tuple[str, object]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    partial = bool((kappa == hp.UNSEEN).any())
    header = [("SOURCENZ", "fluri2018"), *cards]
    hp.write_map(folder / f"{name}.fits", kappa, dtype=np.float32, partial=partial, extra_header=header, overwrite=True)
    with (folder / "cosmologies.csv").open("a") as table:
        if table.tell() == 0:
            table.write("file,omega_m,sigma_8\n")
        table.write(f"{name}.fits,{at[0]},{at[1]}\n")


def make(folder: Path, code: str, draw: Callable[[ccl.Cosmology, np.random.Generator], np.ndarray], skies: int) -> None:
    for stale in folder.glob(f"{code}*/cosmologies.csv"):
        stale.unlink()
    kind = ("SIMULATE", "lognormal" if code == "glass" else "gaussian")
    deviation = SHAPE_NOISE / np.sqrt(DENSITY * hp.nside2pixarea(NSIDE, degrees=True) * 3600)
    radius = np.arccos(1 - np.radians(20) ** 2 / (2 * np.pi))
    for number, at in enumerate(COSMOLOGIES[:skies]):
        rng = np.random.default_rng([number, len(code)])
        kappa = draw(universe(*at), rng)
        if code == "glass":
            add(folder / "glass-skies", f"sky-{number}", kappa, at, [kind])
        for place in range(12):
            pixels = hp.query_disc(NSIDE, hp.pix2vec(1, place), radius)
            disc: np.ndarray = np.full(len(kappa), hp.UNSEEN, dtype=np.float32)
            disc[pixels] = kappa[pixels] + rng.normal(0, deviation, len(pixels))
            add(folder / code, f"disc-{number}-{place}", disc, at, [kind, ("NGAL", DENSITY), ("SIGMA_E", SHAPE_NOISE)])


def write_mask(path: Path) -> None:
    """Keep a band of the southern sky, less 3000 holes of 5 to 30 arcmin."""
    rng = np.random.default_rng(1)
    lon, lat = hp.pix2ang(NSIDE, np.arange(hp.nside2npix(NSIDE)), lonlat=True)
    keep = (lon < 130) & (lat > -60) & (lat < 0)
    for centre in rng.choice(np.flatnonzero(keep), 3000):
        keep[hp.query_disc(NSIDE, hp.pix2vec(NSIDE, centre), np.radians(5 * 6 ** rng.random() ** 2 / 60))] = False
    hp.write_map(path, keep, dtype=np.uint8, overwrite=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--synfast", type=int, default=5, help="number of skies")
    parser.add_argument("--glass", type=int, default=2, help="number of skies")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    write_mask(args.folder / "mask.fits")
    make(args.folder, "glass", glass_sky, args.glass)
    make(args.folder, "synfast", synfast_sky, args.synfast)


if __name__ == "__main__":
    main()
