format_version: 1
description: The SIWCon paper's ablation, which removes words at random instead of by influence
defenses:
  siwcon: {selection: random}
