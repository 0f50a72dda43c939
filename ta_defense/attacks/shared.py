"""The heavy parts of attacks, loaded once a process and shared by every attack and victim."""

from functools import cache

from textattack.constraints.semantics.sentence_encoders import UniversalSentenceEncoder
from textattack.shared import WordEmbedding, utils

from ta_defense.attacks.synonym_swap import SynonymEmbedding
from ta_defense.patching import replaced
from ta_defense.resources.masked_model import MaskedModel
from ta_defense.resources.profiles import locations, profile_folder
from ta_defense.resources.sentence_encoder import CachedEncoder, MeanPoolingEncoder
from ta_defense.resources.synonyms import load_synonyms


@cache
def synonym_embedding(profile: str) -> WordEmbedding:
    if profile == "portable":
        return SynonymEmbedding(load_synonyms(profile_folder(profile) / "synonyms"))
    # Read from where `setup` left them, even if TA_CACHE_DIR has changed since.
    with replaced(utils, "download_from_s3", lambda _: str(locations(profile)["synonyms"])):
        return WordEmbedding.counterfitted_GLOVE_embedding()


@cache
def masked_model(profile: str, device: str) -> MaskedModel:
    return MaskedModel(locations(profile)["masked_model"], device)


@cache
def sentence_encoder(profile: str, device: str) -> CachedEncoder:
    if profile == "portable":
        return CachedEncoder(MeanPoolingEncoder(locations(profile)["sentence_encoder"], device))
    universal = UniversalSentenceEncoder()
    universal._tfhub_url = str(profile_folder(profile) / "sentence_encoder")
    return CachedEncoder(universal)
