# Solubility from SMILES (Delaney 2004), tested on scaffolds that training never saw.
# Needs the [chem] extra, and MoleculeNet's delaney-processed.csv.
task: graph
data:
  source: ../data/molecules/delaney-processed.csv
  target: measured log solubility in mols per litre
split: {scaffold: true}
model: {layers: 3, hidden: 64, dropout: 0, residual: true}
train: {epochs: 150, lr: 0.003, schedule: cosine, weight_decay: 0, batch_size: 64, patience: null}
