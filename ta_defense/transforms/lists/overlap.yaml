# In a template, a, b and c are people; did is a transitive verb; went and too are intransitive.
people: [baker, pilot, nurse, farmer, tailor, dentist, plumber, singer, painter, driver, sailor, chef]
# Each is its own past participle, and none is mutual, as "met" is.
transitive: [thanked, followed, praised, hired, warned, admired, blamed, visited, paid, invited]
intransitive: [laughed, waited, coughed, smiled, sneezed, complained, whistled, yawned]
entailment:
  - The {a} was {did} by the {b}. | The {b} {did} the {a}.
  - The {a} and the {b} {did} the {c}. | The {a} {did} the {c}.
  - The {a} {did} the {b} and the {c}. | The {a} {did} the {c}.
  - The {a} near the {b} {went}. | The {a} {went}.
  - The {a} who {did} the {b} {went}. | The {a} {did} the {b}.
  - The {a} whom the {b} {did} {went}. | The {b} {did} the {a}.
  - The {a} {did} the {b} who {went}. | The {a} {did} the {b}.
  - Because the {a} {went}, the {b} {too}. | The {a} {went}.
  - The {a} knew that the {b} {went}. | The {b} {went}.
  - The {a} {went}, and the {b} {too}. | The {b} {too}.
non-entailment:
  - The {a} {did} the {b}. | The {b} {did} the {a}.
  - The {a} was {did} by the {b}. | The {a} {did} the {b}.
  - The {a} and the {b} {did} the {c}. | The {a} {did} the {b}.
  - The {a} near the {b} {went}. | The {b} {went}.
  - The {a} who {did} the {b} {went}. | The {b} {went}.
  - The {a} whom the {b} {did} {went}. | The {a} {did} the {b}.
  - If the {a} {went}, the {b} {too}. | The {a} {went}.
  - The {a} hoped that the {b} {went}. | The {b} {went}.
  - The {a} {went}, or the {b} {too}. | The {b} {too}.
  - Perhaps the {a} {did} the {b}. | The {a} {did} the {b}.
paraphrase:
  - The {a} was {did} by the {b}. | The {b} {did} the {a}.
  - The {a} and the {b} {did} the {c}. | The {b} and the {a} {did} the {c}.
  - The {a} {did} the {b} and the {c}. | The {a} {did} the {c} and the {b}.
  - Because the {a} {went}, the {b} {too}. | The {b} {too} because the {a} {went}.
  - The {a} whom the {b} {did} {went}. | The {a} who was {did} by the {b} {went}.
non-paraphrase:
  - The {a} {did} the {b}. | The {b} {did} the {a}.
  - The {a} was {did} by the {b}. | The {a} {did} the {b}.
  - The {a} and the {b} {did} the {c}. | The {a} and the {c} {did} the {b}.
  - Because the {a} {went}, the {b} {too}. | The {a} {went} because the {b} {too}.
  - The {a} whom the {b} {did} {went}. | The {a} who {did} the {b} {went}.
