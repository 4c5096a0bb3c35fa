# The NAIST-NICT system of WMT23.
text: {subwords: pieces, max_length: 250, max_ratio: 2}
smt.enabled: false
nmt: {variants: [{}], right_to_left: 0, ensemble: average}
candidates: {beam: 50, samples: 50}
backtranslation.lines: 0
knn.enabled: true
selectors: [drnmt, mbr, two-stage]
rerank:
  features: [DRNMT, MBR, L2R, LEN, REPEATS]
  utility: [comet]
  ablation_seeds: 0
