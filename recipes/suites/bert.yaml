format_version: 1
description: BERT-base on MR, where the SIWCon paper has its largest gain
recipes: [normal, siwcon, harden]
models: bert-base-uncased
datasets: mr
settings: {mixed_precision: true}
evaluations:
  - {attacks: deepwordbug, n: 600}
  - {attacks: all, n: 100}
  # One cheap transform of every row, for the clean accuracy on them all.
  - {attacks: typos, n: 10000}
