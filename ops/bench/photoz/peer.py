"""The paper's redshift network on ONNX Runtime and in PyTorch. Each command prints JSON.

peer.py cpu score DIR             seconds a cutout on ONNX Runtime; DIR holds the reference pipeline.py
peer.py cuda score DIR            the same in PyTorch
peer.py DEVICE train DIR EPOCHS   DIR holds the files train, validation and test
"""

from __future__ import annotations

import copy
import importlib
import json
import multiprocessing
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

SIDE, BANDS, SCALARS, BATCH = 72, 5, 10, 32
CORES = len(os.sched_getaffinity(0))

Cost = dict[str, float]


class Stopwatch:
    def __init__(self) -> None:
        self.wall, self.cpu = time.perf_counter(), time.process_time()

    def cost(self, units: int = 1) -> Cost:
        return {"wall": (time.perf_counter() - self.wall) / units, "cpu": (time.process_time() - self.cpu) / units}


def score_on_one_core(model: bytes, batch: int) -> Cost:
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options)
    rng = np.random.default_rng(0)
    feed: dict[str, np.ndarray] = {
        "image": rng.normal(size=(batch, BANDS, SIDE, SIDE)).astype(np.float32),
        "scalars": rng.normal(size=(batch, SCALARS)).astype(np.float32),
    }
    session.run(None, feed)
    watch, cutouts = Stopwatch(), 0
    while watch.cost()["wall"] < 1:
        session.run(None, feed)
        cutouts += batch
    return watch.cost(cutouts)


def score(folder: str) -> Cost:
    """Returns the cost with one process a core, at the better of two batch sizes."""
    sys.dont_write_bytecode = True
    sys.path.append(folder)
    model = importlib.import_module("pipeline").published_network()
    with multiprocessing.Pool(CORES) as pool:
        runs = [pool.starmap(score_on_one_core, [(model, batch)] * CORES, 1) for batch in (4, BATCH)]
    return {
        "wall": min(1 / sum(1 / core["wall"] for core in run) for run in runs),
        "cpu": min(sum(core["cpu"] for core in run) / CORES for run in runs),
    }


def build(nn: Any) -> Any:
    layers, depth = [], BANDS
    for filters in (16, 32, 64, 128):
        for _ in range(2):
            layers += [nn.Conv2d(depth, filters, 3, padding=1), nn.ReLU(inplace=True)]
            depth = filters
        layers.append(nn.MaxPool2d(2) if filters < 128 else nn.AdaptiveAvgPool2d(1))
    parts = nn.ModuleList(
        [
            nn.Sequential(*layers, nn.Flatten()),
            nn.Sequential(nn.Linear(SCALARS, 4), nn.PReLU(4, 0), nn.Linear(4, 4), nn.PReLU(4, 0)),
            nn.Linear(132, 1),
        ]
    )
    for layer in parts.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
            nn.init.zeros_(layer.bias)
    return parts


def forward(torch: Any, net: Any, image: Any, scalars: Any) -> Any:
    return net[2](torch.cat([net[0](image.permute(0, 3, 1, 2)), net[1](scalars)], 1))[:, 0]


def tuned_torch() -> Any:
    torch = importlib.import_module("torch")
    torch.manual_seed(1)
    torch.set_num_threads(CORES)
    torch.set_flush_denormal(True)
    torch.set_float32_matmul_precision("high")  # TF32, as GoMLX has it
    torch.backends.cudnn.benchmark = True
    return torch


def score_on_gpu() -> Cost:
    """Returns the cost from pinned host memory and back, on two streams, at the better of two batch sizes."""
    torch = tuned_torch()
    net = build(torch.nn).to("cuda", memory_format=torch.channels_last)
    streams, costs = [torch.cuda.Stream() for _ in range(2)], []
    for batch in (512, 512, 2048, 2048):  # the first of each size picks the kernels
        inputs = [torch.randn(batch, *shape).pin_memory() for shape in ((SIDE, SIDE, BANDS), (SCALARS,))]
        watch, cutouts = Stopwatch(), 0
        while watch.cost()["wall"] < 0.5:
            for stream in streams:
                with torch.inference_mode(), torch.cuda.stream(stream):
                    stream.synchronize()
                    forward(torch, net, *(x.cuda(non_blocking=True) for x in inputs)).to("cpu", non_blocking=True)
                cutouts += batch
        torch.cuda.synchronize()
        costs.append(watch.cost(cutouts))
    return min(costs, key=lambda cost: cost["wall"])


def train(device: str, folder: Path, epochs: int) -> dict[str, Any]:
    """Returns the test NMAD of the best checkpoint, the cost of reaching it, and that of a cutout in each epoch."""
    torch = tuned_torch()
    fitted, validation, test = (
        torch.from_numpy(np.fromfile(folder / name, "<f4").reshape(-1, 1 + SCALARS + SIDE * SIDE * BANDS)).to(device)
        for name in ("train", "validation", "test")
    )
    mean, sigma = fitted[:, 1 : 1 + SCALARS].mean(0), fitted[:, 1 : 1 + SCALARS].std(0)
    net = build(torch.nn).to(device, memory_format=torch.channels_last)

    def miss(rows: Any, flip: bool = False) -> Any:
        scalars = ((rows[:, 1 : 1 + SCALARS] - mean) / sigma).nan_to_num()
        image = rows[:, 1 + SCALARS :].reshape(-1, SIDE, SIDE, BANDS)
        for axis in (1, 2) if flip else ():
            image = torch.where(torch.rand(len(rows), 1, 1, 1, device=device) < 0.5, image.flip(axis), image)
        return forward(torch, net, image, scalars) - rows[:, 0]

    def misses(rows: Any) -> Any:
        with torch.inference_mode():
            return torch.cat([miss(part) for part in rows.split(BATCH)])

    adam = torch.optim.Adam(net.parameters(), 1e-3, fused=True)
    run, steps = Stopwatch(), []
    best, reached, weights = float("inf"), run.cost(), None
    for _ in range(epochs):
        epoch = Stopwatch()
        for batch in torch.randperm(len(fitted), device=device).split(BATCH):
            adam.zero_grad()
            miss(fitted[batch], flip=True).abs().mean().backward()
            adam.step()
        getattr(torch, device).synchronize()
        steps.append(epoch.cost(len(fitted)))
        if (loss := float(misses(validation).abs().mean())) < best:
            best, reached, weights = loss, run.cost(), copy.deepcopy(net.state_dict())
    net.load_state_dict(weights)
    dz = (misses(test) / (1 + test[:, 0])).cpu().numpy()
    nmad = 1.4826 * float(np.median(abs(dz - np.median(dz))))
    return {"nmad": nmad, "best": reached, "steps": steps}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["cpu", "score", folder]:
            print(json.dumps(score(folder)))
        case ["cuda", "score", _]:
            print(json.dumps(score_on_gpu()))
        case [device, "train", folder, epochs]:
            print(json.dumps(train(device, Path(folder), int(epochs))))
        case _:
            sys.exit(__doc__)
