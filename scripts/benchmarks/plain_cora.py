"""Ten runs of Kipf and Welling's recipe on Cora, as a PyG user would write them."""

import sys

import torch
import torch.nn.functional as F
from torch_geometric.datasets import Planetoid
from torch_geometric.nn import GCN
from torch_geometric.transforms import NormalizeFeatures

data = Planetoid(sys.argv[1], "Cora", transform=NormalizeFeatures())[0]
for seed in range(10):
    torch.manual_seed(seed)
    model = GCN(data.num_features, 16, 2, 7, dropout=0.5, cached=True)
    first, second = (conv.parameters() for conv in model.convs)
    optimizer = torch.optim.Adam(
        [{"params": first, "weight_decay": 5e-4}, {"params": second}], 0.01
    )
    history = []
    for _ in range(200):
        optimizer.zero_grad()
        out = model.train()(F.dropout(data.x, 0.5), data.edge_index)
        F.cross_entropy(out[data.train_mask], data.y[data.train_mask]).backward()
        optimizer.step()
        with torch.no_grad():
            right = model.eval()(data.x, data.edge_index).argmax(1) == data.y
        history.append([right[mask].float().mean() for mask in (data.val_mask, data.test_mask)])
    print(max(history, key=lambda scores: scores[0])[1])
