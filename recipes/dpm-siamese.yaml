format_version: 1
description: DPM-Net for pairs, on each sentence encoded alone. Its baseline is siamese
model: bert-base-uncased
dataset: mrpc
pair_model:
  head: dpm
  mode: representation
  sentence_features: true
