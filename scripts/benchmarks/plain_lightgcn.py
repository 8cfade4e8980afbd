"""PyG's LightGCN on an npz of train and test pairs. Prints its scores after each given time."""

import importlib.util
import itertools
import json
import resource
import sys
import time

import numpy as np
import torch
from torch_geometric.nn import LightGCN
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor, to_undirected

# Each step propagates over the whole graph, so on a CPU its steps are made few and large.
BATCH_SIZE, LEARNING_RATE, TOP = 65_536, 0.01, 20

arrays = np.load(sys.argv[1])
train, test = (torch.from_numpy(arrays[name]).long() for name in ("train", "test"))
num_users, num_items = (torch.cat([train, test], dim=1).amax(1) + 1).tolist()
num_nodes = num_users + num_items
links = train + torch.tensor([[0], [num_users]])
edge_index, weight = gcn_norm(to_undirected(links), None, num_nodes, add_self_loops=False)
if importlib.util.find_spec("torch_sparse"):
    from torch_sparse import SparseTensor

    graph = SparseTensor.from_edge_index(edge_index, weight, (num_nodes, num_nodes))
else:
    graph = to_torch_csr_tensor(edge_index, weight, num_nodes)

torch.manual_seed(0)
model = LightGCN(num_nodes, 64, num_layers=3, normalize=False)
torch.nn.init.normal_(model.embedding.weight, std=0.1)  # As its authors do.
optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE, fused=True)


def step(pairs: torch.Tensor) -> None:
    others = torch.stack([pairs[0], torch.randint(num_users, num_nodes, pairs[0].shape)])
    both = torch.cat([pairs, others], dim=1)
    optimizer.zero_grad()
    model.recommendation_loss(*model(graph, both).chunk(2), node_id=both.unique()).backward()
    optimizer.step()


@torch.no_grad()
def scores() -> dict[str, float]:
    users, items = model.get_embedding(graph).split([num_users, num_items])
    gains, each = 1 / torch.arange(2, TOP + 2).log2(), []
    for start in range(0, num_users, 512):
        found = users[start : start + 512] @ items.t()
        seen, held_out = (p[:, (p[0] >= start) & (p[0] < start + 512)] for p in (train, test))
        found[seen[0] - start, seen[1]] = -torch.inf
        wanted = torch.zeros_like(found)
        wanted[held_out[0] - start, held_out[1]] = 1
        hits, count = wanted.gather(1, found.topk(TOP).indices), wanted.sum(1)
        ideal = gains.cumsum(0)[count.long().clamp(1, TOP) - 1]
        each.append(torch.stack([hits.sum(1) / count, hits @ gains / ideal])[:, count > 0])
    return dict(zip(("recall@20", "ndcg@20"), torch.cat(each, 1).mean(1).tolist(), strict=True))


epochs = (links[:, torch.randperm(links.size(1))].split(BATCH_SIZE, 1) for _ in itertools.count())
batches, seconds, num_seen = itertools.chain.from_iterable(epochs), 0.0, 0
for stop in map(float, sys.argv[2:]):
    while seconds < stop:  # Scoring is not counted.
        start, batch = time.perf_counter(), next(batches)
        step(batch)
        seconds, num_seen = seconds + time.perf_counter() - start, num_seen + batch.size(1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    progress = {"seconds": seconds, "epochs": num_seen / links.size(1), "peak": peak}
    print(json.dumps(scores() | progress), flush=True)
