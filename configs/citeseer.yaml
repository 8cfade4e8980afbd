# Kipf and Welling's recipe on CiteSeer's public split.
data:
  source: planetoid/CiteSeer  # In data/planetoid/CiteSeer/raw. PyG downloads it if it is missing.
  scale: row
model: {hidden: 16, layers: 2, dropout: 0.5, input_dropout: 0.5}
train:
  epochs: 200
  lr: 0.01
  weight_decay: 5e-4
  decay_layers: first
  patience: null
