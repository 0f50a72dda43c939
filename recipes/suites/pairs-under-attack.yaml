format_version: 1
description: DPM-Net, SIWCon and harden under attack, with MiniLM on SNLI
recipes: [normal, dpm, dpm+siwcon, harden]
models: sentence-transformers/all-MiniLM-L6-v2
datasets: snli
settings: {mixed_precision: true}
evaluations:
  - {attacks: all, n: 200}
  # The DPM paper's two claims, on every row.
  - {attacks: [swapant, swapsyn], n: 10000}
  # Glockner et al. (2018), in this folder or under $TA_DEFENSE_DATA.
  - {challenge: challenge/breaking_nli.jsonl}
