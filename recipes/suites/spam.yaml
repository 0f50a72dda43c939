format_version: 1
description: A spam filter, TextCNN on SMS spam, with each guard, harden and certified
models: cnn
datasets: sms_spam
recipes:
  - normal
  - {name: unicode, recipe: unicode, settings: &spam {flagged: spam}}
  - spelling
  - {name: windows, recipe: windows, settings: *spam}
  - {name: harden, recipe: harden, settings: *spam}
  - name: unicode+spelling+windows+harden
    recipe: unicode+spelling+windows+harden
    settings: {unicode.flagged: spam, windows.flagged: spam, harden.flagged: spam}
  - certified
evaluations:
  - {attacks: [deepwordbug, padding, evasions], flagged: spam}
