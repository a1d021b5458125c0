"""Predict shoeprints from photos of soles, and search them with crime-scene marks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treadbase.errors import TreadbaseError
    from treadbase.library.library import Library
    from treadbase.marks.mark import Mark
    from treadbase.marks.recipe import Recipe
    from treadbase.soles.predictor import Predictor, predict

__version__ = "0.1.0"
__all__ = ["Library", "Mark", "Predictor", "Recipe", "TreadbaseError", "predict"]

# Loaded on first use, so that `treadbase --help` does not wait for torch.
_HOMES = {
    "Library": "library.library",
    "Mark": "marks.mark",
    "Predictor": "soles.predictor",
    "Recipe": "marks.recipe",
    "TreadbaseError": "errors",
    "predict": "soles.predictor",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'treadbase' has no attribute {name!r}")
    return getattr(import_module(f"treadbase.{_HOMES[name]}"), name)
