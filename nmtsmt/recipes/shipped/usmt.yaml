# Unsupervised SMT with the settings of Marie, Dabre and Fujita (2019), which are the defaults.
kind: usmt
source: es
target: pt
seed: 1

vectors:
  threads: 16

when:
  # A Chinese or Japanese token is one character, and limits in tokens reach about half as far.
  source=unspaced: &unspaced
    text: {max_length: 150}
    smt: {lm_order: 6, distortion_limit: 12, training: {max_phrase_length: 12}}
  target=unspaced: *unspaced
