# Combines systems that run elsewhere. It trains nothing, and needs only dev and test.
source: es
target: pt
seed: 1

smt.enabled: false
nmt.enabled: false

selectors: [kbmira, mbr, learned]
rerank:
  features: [LEN, REPEATS, CONSENSUS, MBR]
