# Zachary's karate club, as in Kipf and Welling's first example: no features, and one
# labelled member per community. There are no validation nodes, so the last epoch is kept.
data:
  source: karate
  weight: null
  communities: louvain
  features: identity
split:
  per_class: 1
model: {hidden: 16, layers: 2, dropout: 0.5}
train: {epochs: 200, lr: 0.01, weight_decay: 5e-4}
