# NICT's WMT19 Spanish-Portuguese system (Marie, Dabre and Fujita, 2019). It needs GPUs.
# Keys that are left out have the paper's values too.
source: es
target: pt
seed: 1

text:
  max_length: 80
  truecase_lines: 1000000
  bpe_merges: 30000

smt:
  lm_order: 4
  tuning: {optimizer: kbmira, iterations: 15}
  nbest: 100

nmt:
  left_to_right: 4
  right_to_left: 1
  beams: [12, 100]
  normalize: 1
  model: {width: 512, feed_forward: 2048, heads: 8, encoder_layers: 6, decoder_layers: 6}
  training:
    dropout: 0.1
    source_word_dropout: 0.1
    target_word_dropout: 0.1
    label_smoothing: 0.1
    learning_rate: 3e-4
    warmup: 16000
    clip_norm: 5
    validate_every: 5000
    early_stopping: 5

backtranslation:
  model: nmt
  lines: 5000000

# Twelve values: one per model for L2R and R2L, four for LEX, one for LM and two for LEN.
rerank:
  features: [L2R, R2L, LEX, LM, LEN]
  optimizer: kbmira

when:
  smt.enabled=false:
    rerank.features: [L2R, R2L, LEN]
  # A Chinese or Japanese token is one character, and limits in tokens reach about half as far.
  source=unspaced:
    text: {max_length: 150}
    smt: {distortion_limit: 12, training: {max_phrase_length: 12}}
  target=unspaced:
    text: {max_length: 150}
    smt: {lm_order: 6, distortion_limit: 12, training: {max_phrase_length: 12}}
