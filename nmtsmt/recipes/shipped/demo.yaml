# A few minutes on the Spanish and Brazilian Portuguese messages of Django and Plone.
base: wmt19-small

data:
  demo: true

text:
  bpe_merges: 600
  min_subword_count: 1

smt:
  count_scores: false
  spelling: false
  training: {alignment: {prefix: 4}}
  tuning: {iterations: 3}
  nbest: 30

nmt:
  model: {width: 96, feed_forward: 256, encoder_layers: 2, decoder_layers: 1}
  training: {batch_tokens: 600, accumulate: 1, warmup: 20, max_updates: 800, validate_every: 100}

rerank:
  tolerance: 0
  ablation_seeds: 1
  held_out: 300

knn.index: {centroids: 256}

when:
  nmt.engine=marian:
    nmt.training: {warmup: 150, learning_rate: 5e-3}
