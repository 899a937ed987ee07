"""Seam carving that computes every cost again for every seam."""

import numpy as np


def carve(picture, width, protected):
    """Returns the source column of each pixel that stays, and whether each removed seam was free."""
    picture, height = picture.astype(int), len(picture)
    columns, free = np.tile(np.arange(picture.shape[1]), (height, 1)), []
    while picture.shape[1] > width:
        around = np.pad(picture, ((1, 1), (1, 1), (0, 0)), mode="edge")
        left, right, above, below = around[1:-1, :-2], around[1:-1, 2:], around[:-2, 1:-1], around[2:, 1:-1]
        energy = np.abs(right - left).sum(2) + np.abs(below - above).sum(2) + protected * 2**32
        new_edge = np.abs(right - left).sum(2)
        turns = np.stack([np.abs(above - left).sum(2), 0 * new_edge, np.abs(above - right).sum(2)])
        costs, steps = energy[0] + new_edge[0], []
        for y in range(1, height):
            padded = np.pad(costs, 1, constant_values=2**60)
            options = np.stack([padded[:-2], costs, padded[2:]]) + turns[:, y]
            costs = energy[y] + new_edge[y] + options.min(0)
            steps.append(options.argmin(0) - 1)
        seam = [costs.argmin()]
        for step in reversed(steps):
            seam.append(seam[-1] + step[seam[-1]])
        kept = np.arange(picture.shape[1]) != np.array(seam[::-1])[:, None]
        free.append(not protected[~kept].any())
        picture = picture[kept].reshape(height, -1, 3)
        protected, columns = protected[kept].reshape(height, -1), columns[kept].reshape(height, -1)
    return columns, free
