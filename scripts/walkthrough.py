"""The graph convolution, step by step, on the karate club. docs/walkthrough.md tells the story."""

import argparse
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from dense_gcn import layer, propagation

from pyg_gcn import GCN, GCNConv, SumReadout, from_networkx
from pyg_gcn.data.edges import Edges
from pyg_gcn.report.networks import draw_network
from pyg_gcn.report.sketch import Sketch
from pyg_gcn.report.style import Palette, figure, save


def four_propagations(a: np.ndarray, x: np.ndarray) -> None:
    print(
        f"A, the top left of {a.shape}:\n{a[:5, :5].astype(int)}\nX, each node's number: "
        f"{x[:5, 0]} ...\n"
    )
    steps = [
        (None, "A X", "sums the neighbours, but forgets the node itself"),
        ("none", "Â X", "adds the node itself, but grows with its degree"),
        ("row", "D̂⁻¹ Â X", "takes the mean, but a hub counts as much as a close friend"),
        ("sym", "D̂^-½ Â D̂^-½ X", "also turns down neighbours who have many neighbours"),
    ]
    print("Nodes 0, 11 and 33, which have 16, 1 and 17 neighbours:")
    for normalization, formula, remark in steps:
        print(
            f"  {(propagation(a, normalization) @ x)[[0, 11, 33], 0].round(2)}  {formula}: {remark}"
        )


def two_layers(a: np.ndarray, x: np.ndarray, edge_index: torch.Tensor) -> None:
    random = np.random.default_rng(0)
    weights = [random.normal(size=(1, 4)), random.normal(size=(4, 2))]
    by_hand = layer(a, np.maximum(layer(a, x, weights[0]), 0), weights[1])
    model = GCN(1, 4, 2, 2, bias=False).double()
    for conv, weight in zip(model.convs, weights, strict=True):
        conv.lin.weight.data = torch.from_numpy(weight.T)
    by_torch = model(torch.from_numpy(x), edge_index).detach().numpy()
    np.testing.assert_allclose(by_torch, by_hand)
    print(
        f"\nTwo layers, 1→4→2. Node 0 in NumPy: {by_hand[0].round(4)}, and in torch: "
        f"{by_torch[0].round(4)}"
    )


def learn_communities(club: nx.Graph, folder: Path) -> None:
    data = from_networkx(club, communities="greedy_modularity", weight=None)
    labels = pd.Series(data.y.numpy()).astype(str)
    colours = Palette([labels])(labels)
    canvas, (left, before, after) = figure(15, 4.8, 3)
    sketch = Sketch.of_edges(Edges(np.array(club.edges).T), list(map(str, data.node_ids)))
    draw_network(left, sketch, colours, data.train_mask)
    left.set_title("Communities by greedy modularity; the ringed nodes train")

    model, classify = GCN(34, 4, 2, 2), torch.nn.Linear(2, labels.nunique())
    optimizer = torch.optim.Adam([*model.parameters(), *classify.parameters()], 0.01)
    for axes, title, epochs in ((before, "before", 0), (after, "after", 200)):
        for _ in range(epochs):
            optimizer.zero_grad()
            out = classify(model(data.x, data.edge_index))
            F.cross_entropy(out[data.train_mask], data.y[data.train_mask]).backward()
            optimizer.step()
        embedding = model(data.x, data.edge_index).detach()
        embedded = replace(sketch, positions=embedding.numpy(), pairs=sketch.pairs[:0])
        draw_network(axes, embedded, colours, data.train_mask)
        axes.set_title(f"The 2-D embedding {title} training")
    right = classify(embedding).argmax(1) == data.y
    print(
        f"\nFrom {data.train_mask.sum()} labels, {right[data.test_mask].sum()} of the other "
        f"{data.test_mask.sum()} nodes are placed right."
    )
    folder.mkdir(parents=True, exist_ok=True)
    save(canvas, folder / "walkthrough.png")
    print(f"The picture is {folder / 'walkthrough.png'}")


def why_a_convolution() -> None:
    path = from_networkx(nx.path_graph(5)).edge_index
    x = torch.randn(5, 10, requires_grad=True)
    convs = [GCNConv(10, 64), GCNConv(64, 64), GCNConv(64, 64)]
    print(
        f"\nShared weights: all 5 nodes use one matrix of shape {list(convs[0].lin.weight.shape)}."
    )

    def stack(h: torch.Tensor, edge_index: torch.Tensor, depth: int = 3) -> torch.Tensor:
        for conv in convs[:depth]:
            h = conv(h, edge_index).relu()
        return h

    for depth in (1, 2, 3):
        (influence,) = torch.autograd.grad(stack(x, path, depth)[0].sum(), x)
        print(
            f"After layer {depth}, node 0 depends on nodes "
            f"{influence.any(1).nonzero().view(-1).tolist()}."
        )
    readout, order = SumReadout(64), torch.tensor([3, 0, 4, 1, 2])
    torch.testing.assert_close(
        readout(stack(x, path)), readout(stack(x[order], order.argsort()[path]))
    )
    print("The sum readout gives the same 64 numbers after the nodes are renumbered.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("runs/walkthrough"))
    folder = parser.parse_args().folder
    torch.manual_seed(0)
    club = nx.karate_club_graph()
    a, x = nx.to_numpy_array(club, weight=None), np.arange(34.0)[:, None]
    four_propagations(a, x)
    two_layers(a, x, from_networkx(club).edge_index)
    learn_communities(club, folder)
    why_a_convolution()


if __name__ == "__main__":
    main()
