# Every kind of step of wmt19, sized for about 150,000 sentence pairs on two cores.
source: es
target: pt
seed: 1

text:
  truecase_lines: 50000
  bpe_merges: 3000
  min_subword_count: 20

smt:
  count_scores: true
  tuning:
    iterations: 6
    search: {cube_pruning: 400}
  search: {cube_pruning: 1000, fill_nbest: true}
  nbest: 50

nmt:
  engine: auto
  left_to_right: 1
  right_to_left: 1
  beams: [4]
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
    # In so few epochs nothing is memorised, and regularising only slows learning.
    dropout: 0
    source_word_dropout: 0
    target_word_dropout: 0
    label_smoothing: 0
    exponential_smoothing: 0
    max_length: 150
    batch_tokens: 1000
    accumulate: 2
    max_updates: 4200
    validate_every: 300
    validation_beam: 0
    early_stopping: 0
    checkpoint_every: 100

backtranslation:
  model: smt
  lines: 3000

rerank:
  splices: 20
  features: [L2R, R2L, LEX, LM, LEN, SMT, CONSENSUS]
  shortlist: 10
  tolerance: 0.1
  held_out: 2000

# These take part only if they are asked for.
knn:
  index: {centroids: 2048, subvectors: 32, probes: 8}
  neighbours: [8, 16, 32]
  temperatures: [2, 5, 10, 20, 50, 100]
  weights: [0.2, 0.35, 0.5]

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

when:
  smt.enabled=false:
    backtranslation.model: nmt
    rerank.features: [L2R, R2L, LEN, CONSENSUS]
  languages=close:
    smt: {spelling: true, search: {cube_pruning: 750}}
    nmt.training.initialisation: copy
  smt.engine=moses:
    smt: {count_scores: false, spelling: false}
  # A Chinese or Japanese token is one character, and limits in tokens reach about half as far.
  # A rare character cannot be spelt with shorter subwords, so none is left out.
  source=unspaced:
    text: {max_length: 150, min_subword_count: 1}
    smt: {distortion_limit: 12, training: {max_phrase_length: 12}}
  target=unspaced:
    text: {max_length: 150, min_subword_count: 1}
    smt: {lm_order: 6, distortion_limit: 12, training: {max_phrase_length: 12}}
  # Marian has only post-norm and plain Adam, and needs more updates for the same quality.
  nmt.engine=marian:
    nmt:
      model: {norm: post}
      training:
        optimizer: adam
        learning_rate: 2e-3
        adam_betas: [0.9, 0.98]
        weight_decay: 0
        warmup: 400
        schedule: inverse-sqrt
        exponential_smoothing: 1e-4
