"""scikit-learn pipelines are read from the files that joblib, pickle and skops write."""

import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ta_defense.support.errors import InputError, described
from ta_defense.victims.local.neighbours import importing_beside

SKOPS = ".skops"
PICKLES = (".joblib", ".pkl", ".pickle", ".sav")
COMPRESSED = (".z", ".gz", ".bz2", ".xz", ".lzma")
"""joblib compresses a file whose name ends so."""
# skops trusts scikit-learn's estimators, but not these plain parts of them. A whole package is
# never trusted, since some of its functions run any code that they are given.
_HARMLESS_TYPES = {
    "numpy.dtype",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.metrics._classification.accuracy_score",
    "sklearn.metrics._classification.balanced_accuracy_score",
    "sklearn.metrics._classification.f1_score",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
}
_OWN_LOADER = "open it in a Python file that sets `model`, and name that file"


def read_estimator(file: Path) -> Any:
    """Open a saved pipeline. A pickle can run any code, so the user must have named it."""
    from sklearn.exceptions import InconsistentVersionWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            return _read_skops(file) if file.suffix == SKOPS else _read_pickle(file)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"Cannot open it ({described(error)}). {_mend(error)}") from error
        finally:  # Another version is the likelier cause of any error too.
            for each in caught:
                if isinstance(found := each.message, InconsistentVersionWarning):
                    _require_release(found.original_sklearn_version, found.current_sklearn_version)


def write_skops(estimator: Any, file: Path) -> None:
    """Save a pipeline in a form that holds no code, or refuse one that needs some."""
    skops = _skops()
    skops.dump(estimator, file)
    if strange := _strange_types(file):
        raise InputError(
            f"A run cannot store this pipeline, since skops does not trust {', '.join(strange)}. "
            "Save it with joblib.dump, and give that file."
        )


def _read_pickle(file: Path) -> Any:
    import joblib

    with importing_beside(file):
        return joblib.load(file)


def _read_skops(file: Path) -> Any:
    if strange := _strange_types(file):
        raise InputError(
            f"It holds types that skops does not trust: {', '.join(strange)}. If you trust them, "
            f"{_OWN_LOADER}: model = skops.io.load(FILE, trusted=[...])"
        )
    return _skops().load(file, trusted=sorted(_HARMLESS_TYPES))


def _strange_types(file: Path) -> list[str]:
    return sorted(set(_skops().get_untrusted_types(file=file)) - _HARMLESS_TYPES)


def _skops() -> Any:
    if not find_spec("skops"):
        raise InputError("This needs skops: pip install skops")
    import skops.io

    return skops.io


def _require_release(saved: str, current: str) -> None:
    """Refuse another release's file. It may open, and then give other answers with no error."""
    if saved.split(".")[:2] != current.split(".")[:2]:
        raise InputError(
            f"It was saved by scikit-learn {saved}, and may give other answers under {current}. "
            f"Run `pip install scikit-learn=={saved}`, or fit it again here. To take the risk, "
            f"{_OWN_LOADER}."
        )


def _mend(error: Exception) -> str:
    if isinstance(error, ImportError):
        return "Install that module, or put it beside the file or on $PYTHONPATH."
    if isinstance(error, AttributeError) and "__main__" in str(error):
        return (
            "The script that saved it defined a part of it. Move that part to a module beside "
            "the file, import it from there, and save the pipeline again."
        )
    return "It must be a whole pipeline, as joblib.dump or skops.io.dump writes it."
