format_version: 1
description: DPM-Net in both modes, with BERT-base on SICK and MRPC
recipes: [normal, dpm, siamese, dpm-siamese]
models: bert-base-uncased
datasets: [sick, mrpc]
settings: {mixed_precision: true}
evaluations:
  - {attacks: textflint, n: 500}
  # One cheap transform of every row, for the clean accuracy on them all.
  - {attacks: swapant, n: 10000}
