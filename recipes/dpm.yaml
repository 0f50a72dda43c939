format_version: 1
description: DPM-Net (Xue et al. 2023) for pairs, on one joint pass of the encoder. Its baseline is normal
model: bert-base-uncased
dataset: mrpc
pair_model:
  head: dpm
  mode: interaction
  sentence_features: true
