"""Turns the figures of ``run.py --json`` into the manual's table and chart.

    report.py figures.json [chart.svg]

A workload's floor is the longest of three times, at the rates that ``limits.c`` measures: for its
multiplications, for reading and writing its arrays once, and for its chain of dependent steps.
"""

from __future__ import annotations

import json
import math
import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path


def convnet(batch: int, side: int, layers: list[tuple[int, int, int]], hidden: int) -> int:
    """Count the multiplications of training. The first layer needs no gradient of its input."""
    channels, total = 1, 0
    for filters, kernel, pool in layers:
        side -= kernel - 1
        total += (3 if total else 2) * side**2 * filters * channels * kernel**2
        channels, side = filters, side // pool
    return batch * (total + 3 * hidden * (channels * side**2 + 10))


# Multiplications (one in float64 counts twice), bytes and dependent steps. Our exp takes 10
# multiplications, tanh 9 and log1p 10; Winograd's method takes a quarter of a convolution's.
NEEDS = {
    "poly": (16e6, 24e6, 0),
    "transcendental": (32e6, 12e6, 0),
    "rowwise": (13 * 2048 * 512, 8 * 2048 * 512, 0),
    "logreg": (4 * 400 * 784, 2 * 8 * 400 * 784, 0),
    "mlp": (60 * 500 * (2 * 784 + 3 * 10), 3 * 4 * 784 * 500, 0),
    "lenet": (convnet(64, 28, [(20, 5, 2), (50, 5, 2)], 500), 0, 0),
    "conv256": (convnet(1, 256, [(6, 7, 5), (16, 7, 4)], 120), 0, 0),
    "vgg": (5 * 32 * 32**2 * 64**2 * 9 / 4, 0, 0),
    "lstm": (5 * 50 * 32 * 128 * 512, 0, 0),
    "garch": (0, 0, 2 * 10**4),
    "logp": (2 * 7 * 919, 8 * 3 * 919, 0),
}


def floors() -> dict[str, float]:
    """Return the floor of each workload in seconds. None is below a call of a Python function."""
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "limits"), Path(__file__).with_name("limits.c")
        subprocess.run(
            ["cc", "-O2", "-march=native", "-fopenmp", source, "-o", program], check=True
        )
        rates = [float(word) for word in subprocess.check_output([program]).split()]
    print("Per second: {:.3g} multiplications, {:.3g} bytes, {:.3g} steps\n".format(*rates))
    call = min(timeit.repeat(lambda: None, number=10**5)) / 10**5
    found = {name: max(n / rate for n, rate in zip(NEEDS[name], rates)) for name in NEEDS}
    return {**found, "call": call}


def compare(row: dict, figure: str, among: tuple[str, ...] = ()) -> tuple[float, str]:
    """Return the first system's figure over the best of the others', and whose that is."""
    ours, *others = row
    peers = [name for name in others if row[name] and name in (among or others)]
    if not peers:
        return math.nan, ""
    best = min(peers, key=lambda name: row[name][figure])
    return row[ours][figure] / row[best][figure], best


def draw(results: dict, path: str) -> None:
    """Save a bar for each workload."""
    from matplotlib.figure import Figure

    pairs = {name: compare(row, "step") for name, row in results.items()}
    names = sorted(pairs, key=lambda name: -pairs[name][0])
    axes = Figure(figsize=(6.5, 0.9 + 0.24 * len(names)), layout="constrained").subplots()
    bars = axes.barh(names, [1 / pairs[name][0] for name in names], color="#3b6ea5")
    axes.bar_label(
        bars, [f"{1 / pairs[n][0]:.1f}× {pairs[n][1]}" for n in names], padding=3, size=8
    )
    axes.axvline(1, color="#555", linewidth=1)
    axes.margins(x=0.22, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed of a step, relative to the fastest peer on that workload")
    axes.figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


def main() -> None:
    """Print the rows of a ``csv-table``."""
    results, least = json.loads(Path(sys.argv[1]).read_text()), floors()
    ratios = {}
    print("Workload, Step (µs), Fastest peer, Step, Cold, Warm, Memory, Floor (µs), Over floor")
    for name, row in results.items():
        step, (ratio, peer) = next(iter(row.values()))["step"], compare(row, "step")
        ratios[name] = [ratio, *(compare(row, when, ("jax",))[0] for when in ("cold", "warm"))]
        memory = compare(row, "memory", ("jax", "torch"))[0]
        cells = [name, f"{step * 1e6:.{2 if step < 1e-5 else 0}f}", peer]
        cells += [f"{x:.2f}".replace("nan", "") for x in (*ratios[name], memory)]
        if name in least:
            cells += [f"{least[name] * 1e6:.{2 if least[name] < 1e-5 else 0}f}"]
            cells += [f"{step / least[name]:.1f}"]
        print(", ".join(cells))
    columns = ([x for x in column if not math.isnan(x)] for column in zip(*ratios.values()))
    means = map(statistics.geometric_mean, columns)
    print("geometric mean, , , " + ", ".join(f"{mean:.2f}" for mean in means))
    if sys.argv[2:]:
        draw(results, sys.argv[2])


if __name__ == "__main__":
    main()
