# Link prediction on Cora, with Kipf and Welling's 85/5/10 split of the edges.
task: link
data: {source: planetoid/Cora}
split: {val: 0.05, test: 0.1}
model: {layers: 1, hidden: 128, input_dropout: 0.5, decoder: dot}
train: {epochs: 300, lr: 0.01, weight_decay: 0, patience: 50}
