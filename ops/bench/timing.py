"""Time commands, alone or in turns."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

type Command = list[str | Path]


def run(command: Command) -> tuple[float, float, float]:
    """Return a command's seconds, its seconds of CPU and its peak memory in MiB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read().decode())
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def race(ours: Command, peer: Command, outputs: list[Path], repeats: int) -> None:
    """Run two commands in turns, and print their medians and ratios. outputs are the files that they write."""
    turns = []
    for _ in range(repeats):
        for output in outputs:  # Replacing a file would wait for the disk.
            output.unlink(missing_ok=True)
        turns.append((run(ours), run(peer)))
    medians = []
    for side, runs in zip(("nightshift", "peer"), zip(*turns, strict=True), strict=True):
        seconds, cpu, memory = zip(*runs, strict=True)
        medians.append((statistics.median(seconds), statistics.median(cpu)))
        print(f"{side:11}{medians[-1][0]:6.2f} s ({min(seconds):.2f} to {max(seconds):.2f})", end="")
        print(f"{medians[-1][1]:6.2f} s of CPU{max(memory):6.0f} MiB")
    by_clock, by_cpu = (theirs / own for own, theirs in zip(*medians, strict=True))
    print(f"{by_clock:.1f}x by the clock and {by_cpu:.1f}x in CPU")
