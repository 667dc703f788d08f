from ._core import *  # noqa: F403
from .boosting import *  # noqa: F403
from .forecast import *  # noqa: F403
from .games import *  # noqa: F403
from .learners import *  # noqa: F403
from .lp import *  # noqa: F403

__version__: str
