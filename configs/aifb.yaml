# Each person's research group, from a knowledge graph (Ristoski et al. 2016).
data:
  source: ../data/aifb/triples.csv.gz
  relation: predicate
  directed: true
  nodes: ../data/aifb/people.csv
  target: group
split: {column: split}
