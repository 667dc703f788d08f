from .classifier import BoostClassifier as BoostClassifier
from .majority import MajorityVote as MajorityVote
from .majority import boost_by_majority as boost_by_majority
