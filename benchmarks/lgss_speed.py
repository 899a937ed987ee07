"""LGSS training steps at the published widths, with our BNet and with the literal one."""

import sys
import time

import torch

from benchmarks.measure import measure
from references.literal_bnet import LiteralBNet
from shotlab.nets import lgss

SHAPES = {"place": [2048], "cast": [512], "action": [512], "audio": [512]}
BATCH = 32  # from 64 on, the literal net does not fit in 24 GB


def seconds_per_step(kind):
    if kind == "literal":
        lgss.BNet = LiteralBNet
    net = lgss.LGSS(SHAPES, light=["audio"])
    optimizer = torch.optim.Adam(net.parameters())
    shots = {name: torch.rand(BATCH, 13, *shape) for name, shape in SHAPES.items()}
    times = []
    for _ in range(3):
        start = time.perf_counter()
        optimizer.zero_grad()
        net(shots).square().mean().backward()
        optimizer.step()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(seconds_per_step(sys.argv[1]))
    else:
        ours, literal = (measure(sys.executable, "-m", __spec__.name, kind) for kind in ("ours", "literal"))
        for name, cost in (("ours", ours), ("literal", literal)):
            print(f"{name}: {float(cost.output):.2f} s a step, {cost.private_mb:.0f} MB")
        print(f"{float(literal.output) / float(ours.output):.1f} times as fast")
        print(f"{ours.private_mb / literal.private_mb:.2f} of the memory")
