format_version: 1
description: A guard that undoes look-alike letters, hidden text and other disguises
guards:
  unicode: {}
