# Every other recipe starts from these settings.
format_version: 1
description: Ordinary training, the baseline of every defense
model: lstm
dataset: mr
seed: 0
batch_size: 32
warmup: 0.1
weight_decay: 0
max_length: 512
group_by_length: false
for_models:
  # The learning rates of the three families are those of Zhan et al. (2023).
  lstm:
    learning_rate: 1.0e-3
    schedule: constant
    epochs: 4
  cnn:
    learning_rate: 1.0e-3
    schedule: constant
    epochs: 4
    word_model: {hidden_size: 100}
  transformer:
    learning_rate: 3.0e-5
    schedule: linear
    epochs: 3
    group_by_length: true
  sentence-transformers/all-MiniLM-L6-v2:
    learning_rate: 1.0e-4
    head_learning_rate: 5.0e-4
