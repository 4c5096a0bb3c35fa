# Unsupervised SMT with the settings of Marie, Dabre and Fujita (2019), which are the defaults.
kind: usmt
source: es
target: pt
seed: 1

vectors:
  threads: 16
