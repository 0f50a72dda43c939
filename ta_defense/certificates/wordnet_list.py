"""This module writes all of WordNet's synonyms as a word list."""

from collections import defaultdict
from functools import cache

from ta_defense.certificates.word_list import Section, WordList
from ta_defense.certificates.words import words_of
from ta_defense.resources import use_nltk_data
from ta_defense.threats.words import stop_words


@cache
def wordnet_list() -> WordList:
    """Return every swap that PWWS can make, of any word."""
    use_nltk_data()
    from nltk.corpus import wordnet

    # NLTK's own indices take a second to read. Its public way, through each synset, takes twenty.
    senses_by_lemma, irregular = wordnet._lemma_pos_offset_map, wordnet._exception_map
    sections = []
    for part in (wordnet.NOUN, wordnet.VERB, wordnet.ADJ, wordnet.ADV):
        senses = {lemma: of[part] for lemma, of in senses_by_lemma.items() if part in of}
        members = defaultdict(list)
        for lemma, offsets in senses.items():
            if "_" not in lemma and len(words_of(lemma)) == 1:
                for offset in offsets:
                    members[offset].append(lemma)
        bases = {lemma: [lemma] for lemma in senses}
        bases |= {form: [form, *lemmas] for form, lemmas in irregular[part].items()}
        replacements = {}
        for form, lemmas in bases.items():
            offsets = [offset for lemma in lemmas for offset in senses.get(lemma, ())]
            if synonyms := {each for offset in offsets for each in members[offset]}:
                replacements[form] = "\t".join(sorted(synonyms))
        endings = [list(pair) for pair in wordnet.MORPHOLOGICAL_SUBSTITUTIONS[part]]
        sections.append(Section(replacements, endings))
    return WordList(sections, stop_words())
