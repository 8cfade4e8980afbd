# With 188 graphs, a validation set is too small to pick an epoch. The last one is kept.
task: graph
data: {source: tu/MUTAG}
split: {folds: 10, val: 0}
model: {layers: 4, hidden: 64, dropout: 0.1, residual: true, norm: batch, normalization: none}
train: {epochs: 100, lr: 0.003, schedule: cosine, weight_decay: 0, batch_size: 32}
