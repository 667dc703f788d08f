"""The compiled core: blends, the guard, the pool, the schedule and the loop that runs them."""
