# The area of each paper, from its words, authors and subject (Zhao et al. 2020; Wang et al. 2021).
data:
  relations:
    wrote: {source: ../data/acm/pa.txt, between: [paper, author]}
    about: {source: ../data/acm/ps.txt, between: [paper, subject]}
  types:
    paper: {nodes: ../data/acm/papers.csv, target: area, features: ../data/acm/p_feat.npz}
split: {column: split}
