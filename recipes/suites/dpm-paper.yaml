format_version: 1
description: Tables 1 to 3 and Figure 4 of Xue et al. (2023), for its pretrained encoders. For GPUs; not run
# One cheap transform of every row, for the clean accuracy on them all.
attacks: typos
grids:
  - recipes: [normal, dpm, siamese, dpm-siamese]
    models: &encoders [bert-base-uncased, bert-large-uncased, roberta-base, roberta-large]
    datasets: [mrpc, qqp, stsb, mnli, qnli, rte, snli, scitail, sick, twitter_url]
  - recipes: [normal, dpm, siamese, dpm-siamese]
    models: *encoders
    datasets: mnli
    split: validation_mismatched
  - recipes: [normal, dpm]
    models: bert-base-uncased
    datasets: snli
    attacks: textflint
  # The sentence features would go round whatever is taken out, so these have none.
  - models: bert-base-uncased
    datasets: [qqp, qnli]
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
