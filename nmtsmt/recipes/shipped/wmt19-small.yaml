# Every kind of step of wmt19, sized for about 150,000 sentence pairs on two cores.
source: es
target: pt
seed: 1

text:
  bpe_merges: 3000
  min_subword_count: 20

smt:
  tuning:
    iterations: 6
    search: {cube_pruning: 400}
  search: {cube_pruning: 1000, fill_nbest: true}
  nbest: 50

nmt:
  left_to_right: 1
  right_to_left: 1
  beams: [4, 12]
  model:
    width: 128
    feed_forward: 384
    heads: 4
    encoder_layers: 3
    decoder_layers: 2
    norm: pre
    activation: relu
    tying: all
  training:
    initialisation: copy
    optimizer: muon
    learning_rate: 5e-3
    warmup: 50
    schedule: linear
    dropout: 0
    source_word_dropout: 0
    target_word_dropout: 0
    exponential_smoothing: 0
    max_length: 128
    batch_tokens: 2000
    accumulate: 1
    max_epochs: 4
    validate_every: 500
    validation_beam: 0
    checkpoint_every: 100

backtranslation:
  model: smt
  lines: 5000

rerank:
  features: [L2R, R2L, LEX, LM, LEN, SMT, PARALLEL_LM, CONSENSUS]
