# NICT's unsupervised system of WMT19, which needs no parallel text.
smt.enabled: false
nmt.enabled: false
selectors: []
rerank.features: [L2R, R2L, SMT, LM, LEN, CONSENSUS]
