# The recipe of Luo et al. 2024, "Classic GNNs are Strong Baselines". Run i uses the set's split i.
data:
  source: ../data/heterophilous/chameleon_filtered.npz  # Platonov et al. 2023
  scale: none
model: {layers: 5, hidden: 512, dropout: 0.2, head: true}
train: {epochs: 200, lr: 0.005, weight_decay: 1e-3, patience: null}
