# The best mix for about 150,000 sentence pairs on two cores: a richer phrase-based model, and one
# neural model that is twice as large and trained twice as long.
base: wmt19-small

smt:
  training: {reordering: hier, osm_order: 5}
  word_classes: 200
  tuning:
    search: {cube_pruning: 200}
  search: {cube_pruning: 400}

nmt:
  right_to_left: 0
  model: {width: 192, feed_forward: 768}
  training:
    learning_rate: 4e-3
    weight_decay: 0.1
    accumulate: 3
    max_updates: 6000
    validate_every: 500

backtranslation:
  lines: 0

rerank:
  features: [KNN, LEX, LM, LEN, SMT, CONSENSUS, MEMORY]
  tolerance: 0
  # With 55 weights KB-MIRA fits dev too closely. This one needs no seeds.
  optimizer: risk
  ablation_seeds: 1

# KNN has the model's own score too, so the other one is mostly the neighbours'.
knn:
  index: {bits: 4}
  temperatures: [4, 8]
  weights: [0.8]

when:
  knn.enabled=true:
    knn: {temperatures: [2, 5, 10, 20, 50, 100], weights: [0.2, 0.35, 0.5]}
  smt.enabled=false:
    rerank.features: [KNN, LEN, CONSENSUS, MEMORY]
  # Such languages share their words' order and many of their letters.
  languages=close:
    smt:
      training: {reordering: wbe, alignment: {prefix: 5}}
      tuning: {search: {cube_pruning: 60}}
      search: {cube_pruning: 100}
  smt.engine=moses:
    smt.word_classes: 0
