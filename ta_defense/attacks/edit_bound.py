"""DeepWordBug's bound on edits. The stock one takes time in the square of a long text's length."""

from rapidfuzz.distance import Levenshtein
from textattack.constraints.overlap import LevenshteinEditDistance
from textattack.shared import AttackedText


class FastLevenshteinEditDistance(LevenshteinEditDistance):
    """Admits the same texts as the stock class, but counts no further than the bound."""

    def _check_constraint(
        self, transformed_text: AttackedText, reference_text: AttackedText
    ) -> bool:
        most = self.max_edit_distance
        edits = Levenshtein.distance(reference_text.text, transformed_text.text, score_cutoff=most)
        return edits <= most
