format_version: 1
description: SIWCon (Zhan et al. 2023), contrastive training that evens out the influence of words
defenses:
  # Unset, alpha and temperature are the paper's for the model's family.
  siwcon: {}
