format_version: 1
description: DPM-Net in both modes, with BERT-base on SICK and MRPC
recipes: [normal, dpm, siamese, dpm-siamese]
models: bert-base-uncased
settings: {mixed_precision: true}
# Each dataset also gets one cheap transform of every row, for the clean accuracy on them all.
grids:
  - datasets: sick
    evaluations: [{attacks: textflint, n: 500}, {attacks: swapant, n: 10000}]
  - datasets: mrpc
    evaluations: [{attacks: textflint, n: 500}, {attacks: swapnum, n: 10000}]
