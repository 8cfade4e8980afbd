# The recipe of Luo et al. 2024, "Classic GNNs are Strong Baselines". Run i uses the set's split i.
data:
  source: ../data/heterophilous/squirrel_filtered.npz  # Platonov et al. 2023
  scale: none
model: {layers: 4, hidden: 256, dropout: 0.7, residual: true, norm: batch, head: true}
train: {epochs: 500, lr: 0.01, weight_decay: 5e-4, patience: null}
