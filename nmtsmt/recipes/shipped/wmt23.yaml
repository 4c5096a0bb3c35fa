# The NAIST-NICT English-Japanese system of WMT23 (Deguchi et al., 2023). It needs many GPUs.
# The keys of knn, candidates and drnmt have the paper's values by default.
kind: wmt23
source: en
target: ja
seed: 1

text:
  # The paper filters with fastText's identifier: add language_model: lid.176.bin
  truecase: [en]
  pieces: 16000
  pieces_of: {ja: 32000}
  coverage: {ja: 0.9998}
  max_length: 250
  max_ratio: 2

nmt:
  variants:
    - {dropout: 0.1, attention_dropout: 0}
    - {dropout: 0.2, attention_dropout: 0}
    - {dropout: 0.3, attention_dropout: 0}
    - {dropout: 0.1, attention_dropout: 0.1}
    - {dropout: 0.2, attention_dropout: 0.1}
    - {dropout: 0.3, attention_dropout: 0.1}
    - {encoder_layers: 18, decoder_layers: 4}
  model: {width: 1024, feed_forward: 8192, heads: 16, activation: relu}
  training:
    dropout: 0.1
    source_word_dropout: 0
    target_word_dropout: 0
    label_smoothing: 0.1
    exponential_smoothing: 0
    learning_rate: 1e-3
    warmup: 4000
    max_length: 250
    batch_tokens: 8000
    accumulate: 64
    max_updates: 60000
    validate_every: 1000
    validation_beam: 0
    average_last: 10
    early_stopping: 0
    checkpoint_every: 1000

rerank:
  shards: 64
  utility: comet
