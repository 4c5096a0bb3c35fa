# Every kind of generator, feature and selector, on the demo's corpus:
#   nmtsmt run examples/everything.yaml --work work/everything
#   nmtsmt translate --model work/everything/model --command copy=cat < input.es
base: demo

candidates: {samples: 4}
knn: {enabled: true}
outside:
  copy: {command: [cat]}

selectors: [kbmira, mbr, quality, learned, fused, drnmt, two-stage]
rerank:
  features: [L2R, R2L, LEX, LM, LEN, SMT, CONSENSUS, MBR, DRNMT]
