"""Score a whole HEALPix sky with healpy, SciPy and PyTorch, as `nightshift score` does.

It cuts the same 768 patches, and applies the bundle's own network and likelihoods to each patch and to the sky.
Where there is a choice it takes the faster way. Patches take the nearest pixel, as healpy's gnomview does, and the
taper's coupling of bands stays in, so its spectrum is off by up to 10%. It handles no masks, overlap or flags.
"""

import csv
import json
import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import healpy as hp
import numpy as np
import scipy.fft
import scipy.special
import torch
from numpy.polynomial.chebyshev import chebvander
from numpy.polynomial.polynomial import polyval

SIDE, SMALL, TOP = 256, 128, 2048
PIXEL = np.radians(10) / SIDE
EDGES = np.array([60, 100, 150, 220, 300, 400, 512, 640, 800, 1024, 1250, 1500, 1750, TOP])
BANDS = len(EDGES) - 1
WHOLE_SKY = 400  # independent patches

ELL = 36 * np.hypot(np.fft.fftfreq(SMALL, 1 / SMALL)[:, None], np.arange(SMALL // 2 + 1))
INSIDE = (ELL >= EDGES[0]) & (ELL < TOP)
EDGE = (1 - np.cos(np.pi * np.minimum(1, (np.minimum(np.arange(SIDE), np.arange(SIDE)[::-1]) + 0.5) / 8))) / 2
TAPER = np.outer(EDGE, EDGE).astype(np.float32)
WEIGHT = torch.from_numpy(TAPER[::2, ::2].ravel() ** 4 / (TAPER[::2, ::2] ** 4).sum())
WIDTHS = np.array([np.inf, 0.54, 0.3, 0.16, 0.09, 0.05])[:, None, None] * TOP
BANK = (INSIDE * np.exp(-((ELL / WIDTHS) ** 2) / 2)).astype(np.float32)
# The half plane holds each mode once, but for its first column.
ONCE = np.tile(np.where(ELL[0] > 0, 1, 0.5), SMALL)
MEMBERS = ONCE * (np.digitize(ELL, EDGES).ravel() == np.arange(1, BANDS + 1)[:, None])
MODES = MEMBERS.sum(1)
AVERAGE = (MEMBERS / MODES[:, None]).astype(np.float32)
SQUARE = AVERAGE @ ELL.ravel() ** 2
DEVIATION = 1 / np.sqrt(0.934 * MODES)


def cut(kappa: np.ndarray, places: np.ndarray, blur: float) -> np.ndarray:
    """Return the modes of patches, with the nearest pixel's own blur undone."""
    nside = hp.npix2nside(len(kappa))
    patches: np.ndarray = np.empty((len(places), SIDE, SIDE), np.float32)
    offsets = (np.arange(SIDE) + 0.5 - SIDE / 2) * PIXEL * 1.0038
    for patch, place in zip(patches, places, strict=True):
        centre = np.array(hp.pix2vec(8, place))
        across = np.cross(centre, np.random.default_rng(place).normal(size=3))
        across /= np.linalg.norm(across)
        rays = (
            c + a * offsets + u * offsets[:, None]
            for c, a, u in zip(centre, across, np.cross(centre, across), strict=True)
        )
        patch[:] = kappa[hp.vec2pix(nside, *rays)]
        patch -= (patch * TAPER).sum() / TAPER.sum()
    full = scipy.fft.rfft2(patches * TAPER, norm="forward")[..., : SMALL // 2 + 1]
    unblur = np.exp(blur * np.minimum(ELL, TOP) ** 2 / 2).astype(np.float32)
    return np.concatenate([full[:, : SMALL // 2], full[:, -SMALL // 2 :]], 1) * unblur


def standardize(x: torch.Tensor) -> torch.Tensor:
    x = x - (x @ WEIGHT)[..., None]
    return x.mul_(((x * x) @ WEIGHT).rsqrt()[..., None])


def soften(x: torch.Tensor, centre: float, k: float) -> torch.Tensor:
    x = x - centre
    return x.div_(torch.addcmul(torch.ones(()), x, x, value=k))


def shapes(modes: np.ndarray) -> torch.Tensor:
    """Return what the network's fixed layers make of one patch."""
    smooth = torch.from_numpy(scipy.fft.irfft2(modes * BANK, norm="forward")).flatten(1)
    detail, z = standardize(smooth[:-1] - smooth[1:]).abs_(), standardize(smooth)
    own = [(z * z * z) @ WEIGHT, *(soften(z, centre, 1) @ WEIGHT for centre in (-2, -1, 0, 1, 2, 3.5))]
    mean = detail @ WEIGHT
    weighted = (detail - mean[:, None]) * WEIGHT
    products = weighted @ z.T, weighted @ soften(z, -0.5, 0.25).T, (detail * detail * WEIGHT) @ z.T, weighted @ detail.T
    with_z, with_soft, squared, with_detail = (p.tolist() for p in products)
    values = torch.stack(own, 1).flatten().tolist()
    for i in range(len(detail)):
        values.append(float(mean[i]))
        for j in range(i, len(z)):
            values += [with_z[i][j], with_soft[i][j], squared[i][j], *with_detail[i][j : j + (j > i)]]
    return torch.asinh(2 * torch.tensor(values))


def summarize(features: np.ndarray, level: float, scaler: list[dict[str, Any]], weights: bytes) -> np.ndarray:
    """Run the network's learned layers."""
    head, _, values = weights.partition(b"\n")
    dims = [entry["dims"] for entry in json.loads(head)]
    parts = torch.frombuffer(bytearray(values), dtype=torch.float32).split([int(np.prod(d)) for d in dims])
    w1, b1, w2, b2 = (part.reshape(d) for part, d in zip(parts[:4], dims, strict=False))
    inputs = np.pad(features, ((0, 0), (6, 0)))
    inputs[:, 0] = level
    mean, log_deviation = (polyval(level, np.array([s[key] for s in scaler]).T) for key in ("Mean", "LogDeviation"))
    x = torch.from_numpy((inputs - mean) / np.exp(log_deviation)).float()
    return (torch.cat([torch.nn.functional.silu(x @ w1 + b1), x], 1) @ w2 + b2).double().numpy()


class Emulator:
    """A bundle's emulator, on a grid of cosmologies."""

    def __init__(self, stored: dict[str, Any], omega_m: np.ndarray, s8: np.ndarray, level: float) -> None:
        self.stored, limits = stored, stored["Range"]
        scaled = (
            2 * np.log(v / r[0]) / np.log(r[1] / r[0]) - 1
            for v, r in ((omega_m, limits["omega_m"]), (s8, limits["s8"]))
        )
        self.x, self.y, self.noise = (chebvander(v, 7) for v in (*scaled, level))

    def terms(self, degree: int, noise_degree: int) -> np.ndarray:
        powers = [
            (i, j, k)
            for i in range(degree + 1)
            for j in range(degree + 1 - i)
            for k in range(min(noise_degree, max(degree, noise_degree) - i - j) + 1)
        ]
        i, j, k = np.array(powers).T
        return self.x[:, i] * self.y[:, j] * self.noise[:, k]

    def at(self, basis: str, coefs: list[list[float]]) -> np.ndarray:
        terms = self.terms(self.stored[basis]["Degree"], self.stored[basis]["NoiseDegree"])
        return terms @ np.array(coefs)[:, : terms.shape[1]].T

    def moments(self, patches: float) -> tuple[np.ndarray, np.ndarray]:
        mean = self.at("MeanBasis", self.stored["Mean"])
        lower = np.tile(np.eye(mean.shape[1]), (len(mean), 1, 1))
        for k, links in enumerate(self.stored["Links"][1:], 1):
            lower[:, k, :k] = self.at("LinkBasis", links)
        spread = np.exp(self.at("SpreadBasis", self.stored["LogSpread"])) * (1 / patches + self.stored["Floor"])
        return mean, (lower * spread[:, None]) @ lower.mT

    def slopes(self, count: int) -> np.ndarray:
        """Return the mean's change with its last conditions."""
        basis = self.stored["MeanBasis"]
        terms = self.terms(basis["LinearDegree"], min(basis["LinearDegree"], basis["NoiseDegree"]))
        coefs = np.array(self.stored["Mean"])[:, -count * terms.shape[1] :]
        return np.einsum("gt,kjt->gkj", terms, coefs.reshape(len(coefs), count, -1))


def log_likelihood(residual: np.ndarray, cov: np.ndarray) -> np.ndarray:
    """Return it for each cell and datum."""
    lower = torch.linalg.cholesky(torch.from_numpy(cov))
    white = torch.linalg.solve_triangular(lower, torch.from_numpy(residual).mT, upper=False)
    return (-white.square().sum(1) / 2 - lower.diagonal(dim1=1, dim2=2).log().sum(1)[:, None]).numpy()


def posteriors(
    fitted: dict[str, Any],
    grid: np.ndarray,
    power: np.ndarray,
    summary: np.ndarray,
    noise: np.ndarray,
    level: float,
    patches: float,
) -> list[np.ndarray]:
    """Return both methods' probabilities, for each cell and datum."""
    log_signal, cov = Emulator(fitted["Spectrum"]["Signal"], grid[0], grid[2], 0).moments(patches)
    signal, x = np.exp(log_signal), SQUARE / TOP**2
    shifts = np.stack([0.005 * signal, 0.01 * x * signal, 0.01 * x * x * signal, 0.001 * noise + 0 * signal], 2)
    cov = cov * signal[:, None] * signal[..., None] + shifts @ shifts.mT
    cov += np.eye(BANDS) * (noise * (2 * signal + noise) * DEVIATION**2 / patches + (0.005 * signal) ** 2)[:, None]
    total = signal + noise
    cov /= total[:, None] * total[..., None]
    departure = np.log(power) - (np.log(total) - cov.diagonal(0, 1, 2) / 2)[:, None]
    spectrum = log_likelihood(departure, cov)
    network = Emulator(fitted["Emulator"], grid[0], grid[2], level)
    mean, cov = network.moments(patches)
    residual = summary - mean[:, None] - (departure / DEVIATION) @ network.slopes(BANDS).mT
    return [scipy.special.softmax(v, 0) for v in (spectrum + log_likelihood(residual, cov), spectrum)]


def cells(limits: dict[str, list[float]], side: int) -> np.ndarray:
    """Return Ωm, σ8 and S8 of the cells within limits."""
    centres = (np.arange(side) + 0.5) / side
    omega_m, sigma_8 = (
        v.ravel() for v in np.meshgrid(*(np.interp(centres, [0, 1], limits[k]) for k in ("omega_m", "sigma_8")))
    )
    s8 = sigma_8 * np.sqrt(omega_m / 0.3)
    return np.array([omega_m, sigma_8, s8])[:, (s8 >= limits["s8"][0]) & (s8 <= limits["s8"][1])]


def moments(grid: np.ndarray, probability: np.ndarray) -> np.ndarray:
    mean = grid @ probability
    return np.concatenate([mean, np.sqrt(np.maximum(grid**2 @ probability - mean**2, 0))]).T


def main() -> None:
    bundle, path, out = sys.argv[1:]
    with zipfile.ZipFile(bundle) as parts:
        info, fitted = (json.loads(parts.read(name)) for name in ("info.json", "likelihoods.json"))
        weights = parts.read("weights.bin")
    kappa, cards = hp.read_map(path, dtype=np.float32, h=True)
    header = dict(cards)
    white = header["SIGMA_E"] ** 2 / header["NGAL"] * np.radians(1 / 60) ** 2
    blur, level = (
        np.radians(header["PIXWIN"] / 60) ** 2 / 12,
        2 * np.log1p(white / 2e-11) / np.log1p(info["noise"] / 2e-11) - 1,
    )

    def measure(places: np.ndarray) -> tuple[np.ndarray, torch.Tensor]:
        modes = cut(kappa, places, blur)
        return (np.abs(modes) ** 2).reshape(len(modes), -1) @ AVERAGE.T, torch.stack([shapes(m) for m in modes])

    torch.set_num_threads(1)
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        power, features = (
            np.concatenate(v) for v in zip(*pool.map(measure, np.arange(768).reshape(-1, 8)), strict=True)
        )
    torch.set_num_threads(os.process_cpu_count() or 1)
    noise = white * np.exp(blur * SQUARE)
    power = power * (SIDE * PIXEL) ** 2 / (TAPER**2).mean() * np.exp(blur * SQUARE)
    summary = summarize(features, level, fitted["Scaler"], weights)

    methods, grid = ("cnn", "power_spectrum"), cells(info["range"], 32)
    with open(out, "w") as file:
        rows = csv.writer(file)
        rows.writerow(["patch", "method", "omega_m", "sigma_8", "s8", "omega_m_err", "sigma_8_err", "s8_err"])
        for method, p in zip(methods, posteriors(fitted, grid, power, summary, noise, level, 1), strict=True):
            rows.writerows([patch, method, *row] for patch, row in enumerate(moments(grid, p)))
        sky = power.mean(0, keepdims=True), summary.mean(0, keepdims=True), noise, level, WHOLE_SKY
        grid = cells(info["range"], 100)
        near = grid[:, np.sum(posteriors(fitted, grid, *sky), 0)[:, 0] > 1e-7]
        box = {
            key: [v.min() - 0.015, v.max() + 0.015] for key, v in zip(("omega_m", "sigma_8", "s8"), near, strict=True)
        }
        grid = cells(box, 100)
        for method, p in zip(methods, posteriors(fitted, grid, *sky), strict=True):
            rows.writerow(["", method, *moments(grid, p)[0]])


if __name__ == "__main__":
    main()
