# The NICT system of WMT19. Its settings are the keys' defaults.
when:
  smt.enabled=false:
    rerank.features: [L2R, R2L, LEN]
