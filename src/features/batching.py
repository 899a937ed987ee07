"""What every way of running a pretrained model shares: batching pictures of any sizes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..core.threads import THREADS, map_ahead
from ..core.vectors import Values
from ..video.frames import Picture

# Each is a module in `networks`.
Job = Literal["pooling", "maps", "detection", "attention", "regions", "siglip"]
Pictures = NDArray[np.uint8]  # (count, height, width, 3)
Outputs = list[Values]


class Runner:
    """Runs a model on pictures in batches, with threads only above `few_batches`, where they save time."""

    batch_size: int
    few_batches = 1

    def run_batch(self, pictures: Pictures) -> Outputs:
        """The model's outputs for pictures of one size. Each output has a row per picture."""
        raise NotImplementedError

    def run(self, pictures: Iterable[Picture]) -> Iterator[Outputs]:
        """The outputs for each picture, in order. Pictures may differ in size."""
        batches = batched(pictures, self.batch_size)
        first = list(islice(batches, self.few_batches + 1))
        threads = THREADS if len(first) > self.few_batches else 1
        with map_ahead(self._run_mixed, chain(first, batches), threads) as results:
            for batch in results:
                yield from batch

    def _run_mixed(self, pictures: Sequence[Picture]) -> list[Outputs]:
        by_shape = defaultdict(list)
        for number, picture in enumerate(pictures):
            by_shape[picture.shape].append(number)
        results: dict[int, Outputs] = {}
        for numbers in by_shape.values():
            outputs = self.run_batch(np.stack([pictures[number] for number in numbers]))
            results |= {number: [output[row] for output in outputs] for row, number in enumerate(numbers)}
        return [results[number] for number in range(len(pictures))]
