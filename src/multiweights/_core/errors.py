"""The errors that a user can cause. Anything else that is raised is a fault of ours."""


class MultiweightsError(Exception):
    """Base of the errors that the command line reports as one message."""


class InputError(MultiweightsError, ValueError):
    """An argument or a file is unusable. The message names the cause and the place."""


class MissingExtraError(MultiweightsError, ImportError):
    """An optional dependency is not installed."""
