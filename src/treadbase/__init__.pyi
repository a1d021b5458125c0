from .cases.library import Library as Library
from .errors import TreadbaseError as TreadbaseError
from .intelligence.linking.batch import link as link
from .marks.mark import Mark as Mark
from .marks.recipe import Recipe as Recipe
from .matching.true_size.comparison import compare as compare
from .soles.predictor import Predictor as Predictor
from .soles.predictor import predict as predict
from .soles.relighting import relight as relight

__version__: str
