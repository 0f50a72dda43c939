format_version: 1
description: Sentence-BERT's head (Reimers and Gurevych 2019) for pairs, on each sentence encoded alone
model: bert-base-uncased
dataset: mrpc
pair_model:
  head: siamese
  mode: representation
for_models:
  sentence-transformers/all-MiniLM-L6-v2:
    learning_rate: 5.0e-5
