"""Constraints as the settings of a saved learner."""

from typing import Any

from multiweights._core.errors import InputError
from multiweights.learners.constraints import Capped, Constraint, Floor, as_constraint

_LIMITS = {"Capped": Capped, "Floor": Floor}


def describe_constraint(constraint: Constraint | None) -> dict[str, Any] | None:
    if constraint is None:
        return None
    if isinstance(constraint, Capped | Floor):
        return {"kind": type(constraint).__name__, "limit": constraint.limit}
    from multiweights.learners.polytope import Polytope  # SciPy's optimisers load slowly.

    if isinstance(constraint, Polytope):
        return {"kind": "Polytope", "matrix": constraint.matrix, "limits": constraint.limits}
    return {"kind": "Projection"}


def rebuild_constraint(description: dict[str, Any] | None, projection: object) -> Constraint | None:
    is_users_own = description is not None and description["kind"] == "Projection"
    if is_users_own != (projection is not None):
        raise InputError("pass projection= if, and only if, the learner was saved with your own")
    if description is None or is_users_own:
        return as_constraint(projection)
    if description["kind"] == "Polytope":
        from multiweights.learners.polytope import Polytope

        return Polytope(description["matrix"], description["limits"])
    return _LIMITS[description["kind"]](description["limit"])
