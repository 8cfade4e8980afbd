# A small model, briefly trained: larger ones overfit these 1,113 graphs.
task: graph
data: {source: tu/PROTEINS, features: [all, structural]}
split: {folds: 10}
model: {layers: 2, hidden: 64, dropout: 0.3, residual: true, norm: batch, normalization: none, readout: max}
train: {epochs: 40, lr: 0.002, schedule: cosine, weight_decay: 0, batch_size: 64}
