from .errors import InputError as InputError
from .errors import MultiweightsError as MultiweightsError
from .solving import Progress as Progress
from .solving import Solution as Solution
from .solving import Status as Status
