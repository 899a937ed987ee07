"""Feed a metric on two gloo ranks."""

import torch


def _rank(rank, folder, metric, shares):
    torch.distributed.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
    results = []
    for batches in shares:
        metric.reset()
        for batch in batches[rank]:
            metric.update(*batch)
        results.append(metric.compute())
    torch.save(results, folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()


def on_two_ranks(folder, metric, columns):
    """Both ranks' results when items are dealt as a padding sampler deals them, and when one rank has all."""
    count = len(columns[0])
    dealt = [list(torch.utils.data.DistributedSampler(range(count), 2, rank)) for rank in range(2)]
    padded = [[[column[items] for column in columns]] for items in dealt]
    torch.multiprocessing.spawn(_rank, (folder, metric, [padded, [[columns], []]]), nprocs=2)
    return [result for rank in range(2) for result in torch.load(folder / f"{rank}.pt")]
