# Every kind of step of usmt, sized for ten million words of each of two languages.
kind: usmt
source: es
target: pt
seed: 1

text:
  max_length: 40
  focus: 0.25
  bpe_merges: 3000
  min_subword_count: 20

phrases: {passes: 1, discount: 20, threshold: 1.5, min_count: 6, size: 70000}

vectors: {dimensions: 100, epochs: 3, window: 3, shortest: 4, longest: 5, buckets: 100000}

mapping: {words: 10000}

spelling: {unify: true}

induction:
  targets: 15
  lexical: max
  context_dimensions: 150

refinement:
  rounds: 2
  lines: 80000
  shard_lines: 40000
  search: {cube_pruning: 30}
  tables: backward
  min_count: 2
  keep_induced: true

round_trip: {lines: 300, iterations: 1, nbest: 10}

smt:
  word_classes: 200
  training: {max_phrase_length: 4}
  tuning:
    iterations: 4
    nbest: 50
    search: {cube_pruning: 60}
  search: {cube_pruning: 100}
  nbest: 50

# The network of wmt19-small.
nmt:
  enabled: true
  engine: auto
  train_on: synthetic
  left_to_right: 1
  right_to_left: 0
  beams: [4]
  threads: 1
  model:
    width: 128
    feed_forward: 512
    heads: 4
    encoder_layers: 3
    decoder_layers: 2
    norm: pre
    activation: relu
    tying: all
  training:
    optimizer: soap
    learning_rate: 5e-3
    adam_betas: [0.9, 0.99]
    weight_decay: 0.02
    clip_norm: 1
    warmup: 40
    schedule: linear
    decay_fraction: 0.7
    dropout: 0
    source_word_dropout: 0
    target_word_dropout: 0
    label_smoothing: 0
    exponential_smoothing: 0
    max_length: 150
    batch_tokens: 1000
    accumulate: 2
    max_updates: 1800
    validate_every: 600
    validation_beam: 0
    early_stopping: 0
    checkpoint_every: 100

backtranslation: {lines: 0}

selectors: [kbmira]

rerank:
  splices: 20
  shortlist: 10
  features: [L2R, SMT, LEN, CONSENSUS]
  ablation_seeds: 0

when:
  # Without dev, nothing could weigh the neural model against the phrase-based one.
  tune_on=round-trip:
    nmt: {enabled: false}
    selectors: []
  smt.engine=moses:
    smt: {word_classes: 0}
  # These rely on shared spellings and a shared word order.
  languages=close:
    mapping: {init: identical, keep: 0.5, patience: 3}
    induction: {edit_distance: true}
    spelling: {candidates: 5}
    smt: {distortion_limit: 3, training: {alignment: {prefix: 5}}}
    nmt.training.initialisation: copy
  # A Chinese or Japanese token is one character, and limits in tokens reach about half as far.
  source=unspaced: &unspaced
    text: {max_length: 80, min_subword_count: 1}
    smt: {lm_order: 6, distortion_limit: 12, training: {max_phrase_length: 8}}
  target=unspaced: *unspaced
