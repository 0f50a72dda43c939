# WordNet gives these an antonym that can hold at the same time, or that reads as nonsense.
compatible: [
  other, same, many, much, few, little, several, certain, first, last, second, former, latter,
  come, go, take, give, make, get, look, walk, ride, stay, leave, keep, let, begin, start, end,
  add, say, know, think, play, work, hold, wear, dress, catch, hit, move, lie, perform,
  child, parent, kid, mother, father, brother, sister, son, daughter, top, side, hand, foot, head,
  death, question, intelligence, comedy, epidemic, act,
  front, back, rear, king, queen, right, left, still, even, just, well, also, away, ahead,
]
# Words that would make the antonym true of an example as well.
kinds:
  man: [guy, gentleman, male, husband, father, boy, couple, people, crowd, family]
  woman: [lady, female, wife, mother, girl, couple, people, crowd, family]
  male: [man, guy, boy, couple, people, crowd, family]
  female: [woman, lady, girl, couple, people, crowd, family]
  boy: [man, guy, son, male, child, kid, people, family]
  girl: [woman, lady, daughter, female, child, kid, people, family]
  old: [elderly, senior]
  young: [child, kid, boy, girl, baby]
  large: [big, huge, giant]
  small: [little, tiny]
