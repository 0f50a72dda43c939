# For DoubleDenial. Each opposite, once negated, still leans the way that the word did.
adjectives: {
  good: bad, great: bad, excellent: bad, fine: bad, wonderful: bad, terrific: bad,
  beautiful: ugly, gorgeous: ugly, lovely: unpleasant, pleasant: unpleasant, funny: unfunny,
  interesting: boring, fascinating: boring, entertaining: boring, engaging: dull, exciting: dull,
  compelling: dull, enjoyable: unpleasant, charming: charmless, smart: stupid, clever: stupid,
  intelligent: stupid, fresh: stale, original: derivative, powerful: weak, strong: weak,
  memorable: forgettable, satisfying: disappointing, impressive: unimpressive, honest: dishonest,
  bad: good, awful: good, terrible: good, poor: good, lousy: good, mediocre: good, horrible: good,
  ugly: attractive, unpleasant: pleasant, unfunny: funny, boring: interesting, dull: exciting,
  tedious: engaging, bland: lively, lifeless: lively, stupid: smart, dumb: smart, stale: fresh,
  derivative: original, predictable: surprising, weak: strong, forgettable: memorable,
  disappointing: satisfying, pointless: worthwhile, annoying: likable, shallow: deep,
}
verbs: {
  love: do not hate, loved: did not hate, like: do not dislike, liked: did not dislike,
  enjoy: do not dislike, enjoyed: did not dislike, hate: do not like, hated: did not like,
  dislike: do not like, disliked: did not like,
}
