from collections import Counter
from itertools import combinations

import torch

from shotlab.nets.trn import TRN, draw_tuples


def test_tuples_are_ordered_uniform_and_fixed_in_evaluation():
    counts = Counter(map(tuple, draw_tuples(5, 3, 5000, torch.Generator().manual_seed(0)).tolist()))
    assert set(counts) == set(combinations(range(5), 3))
    assert max(counts.values()) < 1.3 * min(counts.values())
    net, features = TRN({"features": [30, 4]}, classes=3, dropout=0), torch.randn(2, 30, 4)
    assert not torch.equal(net(features)[0], net(features)[0])
    assert torch.equal(net.eval()(features)[0], net(features)[0])
