from .combiner import Combiner as Combiner
from .combiner import combine as combine
from .losses import Loss as Loss
from .results.result import Combination as Combination
