format_version: 1
description: Adversarial training. After one clean epoch, each epoch adds DeepWordBug's successes on a random tenth of train
defenses:
  at:
    attack: deepwordbug
    share: 0.1
    num_clean_epochs: 1
    attack_epoch_interval: 1
    alpha: 3
    accumulate: true
    attacked_validation_rows: 300
# At a constant rate, each epoch ends leaning to one class or the other.
schedule: linear
