# Sums without scaling let the layers count atoms. The learning rate falls to zero, so the last
# epoch is as good as any that validation rows would pick, and they can train instead.
task: graph
data: {source: tu/NCI1}
split: {folds: 10, val: 0}
model: {layers: 6, hidden: 64, dropout: 0.1, residual: true, norm: batch, normalization: none}
train: {epochs: 60, lr: 0.005, schedule: cosine, weight_decay: 0, batch_size: 128}
