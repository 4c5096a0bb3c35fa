# Every kind of step of wmt23, sized for about 50,000 short sentence pairs on two cores.
kind: wmt23
source: ja
target: en
seed: 1

text:
  language_confidence: 0.9
  pieces: 4000
  max_length: 100
  max_ratio: 3

nmt:
  engine: auto
  variants:
    - {dropout: 0.05, initialisation: copy}
    - {dropout: 0}
    - {dropout: 0.1, encoder_layers: 4, decoder_layers: 1, initialisation: copy}
  threads: 1
  model:
    width: 128
    feed_forward: 512
    heads: 4
    encoder_layers: 3
    decoder_layers: 2
    norm: pre
    activation: relu
  training:
    optimizer: soap
    learning_rate: 5e-3
    adam_betas: [0.9, 0.99]
    weight_decay: 0.02
    clip_norm: 1
    warmup: 40
    schedule: linear
    decay_fraction: 0.7
    source_word_dropout: 0
    target_word_dropout: 0
    label_smoothing: 0.1
    exponential_smoothing: 0
    max_length: 100
    batch_tokens: 1000
    accumulate: 2
    max_updates: 1500
    validate_every: 100
    validation_beam: 0
    average_last: 2
    early_stopping: 0
    checkpoint_every: 100

knn:
  index: {centroids: 2048, subvectors: 32, probes: 8}
  neighbours: [8, 16, 32]
  temperatures: [2, 5, 10, 20, 50, 100]
  weights: [0.2, 0.35, 0.5]

candidates: {beam: 8, samples: 8}

# The encoder was trained to give translations like vectors. Frozen, it needs no backward pass.
drnmt:
  encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  reading: apart
  head_width: 32
  dropout: 0
  learning_rate: 2e-3
  batch_lists: 32
  epochs: 20
  validate_every: 200
  patience: 0

rerank:
  held_out: 2000
  utility: [bleu, chrf]
  kbmira: true
  shortlist: 10
