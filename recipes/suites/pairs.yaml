format_version: 1
description: DPM-Net in both modes, with MiniLM on SICK, MRPC, RTE and STS-B, and its ablations on SICK
models: sentence-transformers/all-MiniLM-L6-v2
settings: {mixed_precision: true}
evaluations:
  - {attacks: textflint, n: 500}
  # One cheap transform of every row, for the clean accuracy on them all.
  - {attacks: typos, n: 10000}
grids:
  - recipes: [normal, dpm, siamese, dpm-siamese]
    datasets: [sick, mrpc, rte, stsb]
    seeds: [0, 1, 2]
  # The sentence features would go round whatever is taken out, so these have none.
  - datasets: sick
    settings: {reading: cross, sentence_features: false}
    recipes:
      - {name: dpm-siamese-cross, recipe: dpm-siamese}
      - {name: dpm-siamese-no-dot, recipe: dpm-siamese, settings: {dot_attention: false}}
      - {name: dpm-siamese-no-subtract, recipe: dpm-siamese, settings: {subtract_attention: false}}
      - name: dpm-siamese-no-attention
        recipe: dpm-siamese
        settings: {dot_attention: false, subtract_attention: false}
      - {name: dpm-siamese-no-internal, recipe: dpm-siamese, settings: {internal_fusion: false}}
      - {name: dpm-siamese-no-external, recipe: dpm-siamese, settings: {external_fusion: false}}
