task: node
seed: 0
runs: 1
baselines: false
pictures: false
data:
  source: ../../inputs/edges.csv
  nodes: ../../inputs/nodes.csv
  graphs: null
  id: null
  target:
  - team
  target_type: null
  communities: null
  resolution: 1.0
  features:
  - age
  - city
  columns: null
  missing: null
  smiles: null
  scale: auto
  feature_rows: null
  weight: null
  directed: true
  between: null
  relation: null
  edge_features:
  - weight
  relations: null
  types: null
  node_type: null
  endpoints: null
  layout: null
  delimiter: null
  header: null
  sheet: null
  nodes_delimiter: null
  nodes_header: null
  nodes_sheet: null
  encoding: null
  comments: true
  decimal: null
  dayfirst: null
split:
  column: null
  per_class: null
  val: null
  test: null
  folds: null
  scaffold: false
  by: null
  val_from: null
  test_from: null
model:
  hidden: 4
  layers: 2
  dropout: 0.5
  input_dropout: 0.0
  normalization: sym
  residual: false
  norm: null
  head: false
  readout: sum
  decoder: dot
  relations: separate
train:
  epochs: 25
  lr: 0.01
  schedule: constant
  weight_decay: 0.0005
  decay_layers: all
  patience: 100
  select: auto
  device: auto
  batch_size: null
  neighbors: null
  checkpoint_seconds: 30.0
