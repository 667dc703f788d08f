"""Names of columns that only tell rows, or things, apart."""

import re

_IDENTIFIER = re.compile(
    r"(.*[\W_])?(id|uuid|guid)|(?-i:.*[a-z]I[dD])|idx|index|row([\W_]?(n[or]|num|number))?|no\.|#"
    r"|unnamed: \d+(\.\d+)?|\.\.\.\d|(index|level)_\d|__index_level_\d+__|",
    re.I,
)


def is_identifier(name: str) -> bool:
    """Whether a column is named as an identifier or a saved index is.

    >>> [is_identifier(name) for name in ("customer_id", "PassengerId", "Row No", "paid")]
    [True, True, True, False]
    """
    return _IDENTIFIER.fullmatch(name.strip()) is not None
