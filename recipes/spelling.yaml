format_version: 1
description: A guard that maps typos to words. Join it to a defense, as in spelling+harden
guards:
  spelling: {}
