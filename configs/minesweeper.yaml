# The recipe of Luo et al. 2024, "Classic GNNs are Strong Baselines". Run i uses the set's split i.
data:
  source: ../data/heterophilous/minesweeper.npz  # Platonov et al. 2023
  scale: none
model: {layers: 12, hidden: 64, dropout: 0.2, residual: true, norm: batch, head: true}
train: {epochs: 2000, lr: 0.01, weight_decay: 0, select: roc_auc, patience: null}
