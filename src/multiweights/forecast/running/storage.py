"""A combiner's saved file."""

import math
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from multiweights._core.arrays import Floats
from multiweights._core.validation import as_choice
from multiweights.forecast.engine.pool import Pool
from multiweights.forecast.engine.schedule import N_MARKS, N_TURNS
from multiweights.forecast.losses import Loss
from multiweights.forecast.running.memory import (
    LABEL,
    LANE,
    N_FACTS,
    NO_LABEL,
    OUTCOME,
    TURN,
    Clock,
    Ledger,
    Memory,
)
from multiweights.forecast.settings import Settings
from multiweights.io import saved
from multiweights.io.atomic import FilePath
from multiweights.io.saved import require

_KIND, _VERSION = "combiner", 1


def save_memory(path: FilePath, memory: Memory) -> None:
    horizons = sorted(memory.pools)
    header = {
        "settings": memory.settings.describe(),
        "is_panel": memory.is_panel,
        "by_cutoff": memory.by_cutoff,
        "clock": memory.clock,
        "experts": memory.experts,
        "series": [series for series, _ in memory.lanes],
        "labels": memory.labels,
        "pooled_horizons": horizons,
    }
    arrays: dict[str, Any] = {
        "horizons": np.array([horizon for _, horizon in memory.lanes], np.int64),
        "states": memory.states,
        "marks": memory.marks,
        "waiting_facts": memory.waiting.facts,
        "waiting_records": memory.waiting.records,
        "waiting_values": memory.waiting_values,
        "settled_facts": memory.settled.facts,
        "settled_records": memory.settled.records,
    }
    for horizon in horizons:
        pool = memory.pools[horizon]
        arrays[f"pool_times_{horizon}"] = np.append([pool.latest_cutoff, pool.reach], pool.times)
        arrays[f"pool_sums_{horizon}"] = pool.sums
    saved.save(
        path, _KIND, _VERSION, header, {k: np.asarray(a, order="C") for k, a in arrays.items()}
    )


def load_memory(path: FilePath, loss: Loss | None) -> Memory:
    """Read a file, checking every shape and every number that a kernel would use as an index."""
    with saved.loading(path, _KIND, _VERSION) as file:
        header = file.settings
        settings = Settings.from_description(header["settings"], loss)
        blank = Memory.blank(settings, bool(header["is_panel"]), bool(header["by_cutoff"]))
        horizons = file.array("horizons", np.int64, len(header["series"])).tolist()
        keys = zip(map(str, header["series"]), horizons, strict=True)
        lanes = {key: number for number, key in enumerate(keys)}
        require(len(lanes) == len(horizons), "a series is listed twice")
        if not lanes:
            return blank
        memory = blank.with_experts(map(str, header["experts"]))
        require(len(memory.experts) == len(header["experts"]) > 0, "the experts are not distinct")
        marks = file.array("marks", np.float64, len(lanes), N_MARKS)
        require(_are_whole(marks[:, N_TURNS], 0, 2**53), "a count of rows is not one")
        memory = replace(memory, marks=marks, labels=tuple(map(_as_label, header["labels"])))
        waiting = _load_ledger(file, "waiting", memory, blank.waiting)
        shape = len(waiting), settings.n_channels, len(memory.experts)
        size = memory.new_states(0).shape[1]
        return replace(
            memory,
            clock=header["clock"] and as_choice(header["clock"], "clock", get_args(Clock)),
            lanes=lanes,
            states=file.array("states", np.float64, len(lanes) * memory.n_blends, size),
            pools={int(h): _load_pool(file, int(h), memory) for h in header["pooled_horizons"]},
            waiting=waiting,
            waiting_values=file.array("waiting_values", np.float64, *shape),
            settled=_load_ledger(file, "settled", memory, blank.settled),
        )


def _load_ledger(file: saved.Saved, name: str, memory: Memory, like: Ledger) -> Ledger:
    facts = file.array(f"{name}_facts", np.float64, None, N_FACTS)
    records = file.array(f"{name}_records", np.float64, len(facts), like.records.shape[1])
    require(_are_whole(facts[:, LANE], 0, len(memory.marks)), "a row has no series")
    require(_are_whole(facts[:, LABEL], NO_LABEL, len(memory.labels)), "a row has no key")
    ledger, outcomes = Ledger(facts, records), facts[:, OUTCOME]
    require(_are_whole(facts[:, TURN], 0, memory.marks[ledger.lanes, N_TURNS]), "a row has no turn")
    steps = np.diff(facts[:, [LANE, TURN]], axis=0)
    require((np.where(steps[:, 0] == 0, steps[:, 1], steps[:, 0]) > 0).all(), "rows are unsorted")
    accepted = memory.settings.accepts_outcome(outcomes) | np.isnan(outcomes)
    require(accepted.all(), "an outcome is out of range")
    return ledger


def _load_pool(file: saved.Saved, horizon: int, memory: Memory) -> Pool:
    numbers = file.array(f"pool_times_{horizon}", np.float64, None)
    times, width = numbers[2:], memory.pool(horizon).sums.shape[1]
    sums = file.array(f"pool_sums_{horizon}", np.float64, len(times) + 1, width)
    require(((sums >= 0) & (sums < math.inf)).all(), "pooled sums are out of range")
    return Pool(times, sums, float(numbers[0]), float(numbers[1]))


def _as_label(label: Any) -> Any:
    """JSON turns tuples into lists."""
    require(not isinstance(label, dict), "a key is not one")
    return tuple(map(_as_label, label)) if isinstance(label, list) else label


def _are_whole(numbers: Floats, low: float, high: float | Floats) -> bool:
    return bool(((numbers >= low) & (numbers < high) & (numbers == np.floor(numbers))).all())
