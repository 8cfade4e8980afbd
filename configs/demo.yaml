# Zachary's karate club split in two. The default recipe finds two clusters from who met whom,
# and the side that each member really joined only scores them.
task: cluster
clusters: 2
data:
  source: karate
  target: club
