# Every kind of step of usmt, sized for ten million words of each of two languages.
kind: usmt
source: es
target: pt
seed: 1

text:
  max_length: 40
  focus: 0.25

phrases: {passes: 1, discount: 20, threshold: 1.5, min_count: 6, size: 70000}

vectors: {dimensions: 100, epochs: 3, window: 3, shortest: 4, longest: 5, buckets: 100000}

mapping: {words: 10000}

induction:
  targets: 15
  lexical: max
  context_dimensions: 150

refinement:
  rounds: 2
  lines: 40000
  shard_lines: 20000
  search: {cube_pruning: 30}
  tables: backward
  min_count: 2
  keep_induced: true

round_trip: {lines: 300, iterations: 1, nbest: 10}

smt:
  training:
    alignment: {model: fast_align}
    max_phrase_length: 4
  tuning:
    iterations: 4
    nbest: 50
    search: {cube_pruning: 60}
  search: {cube_pruning: 100}
  nbest: 50

when:
  # These rely on shared spellings and a shared word order.
  languages=close:
    mapping: {init: identical, keep: 0.5, patience: 3}
    induction: {edit_distance: true}
    spelling: {candidates: 5}
    smt: {distortion_limit: 3}
  # A Chinese or Japanese token is one character, and limits in tokens reach about half as far.
  source=unspaced: &unspaced
    text: {max_length: 80}
    smt: {lm_order: 6, distortion_limit: 12, training: {max_phrase_length: 8}}
  target=unspaced: *unspaced
