"""From an evaluation to every method's scores, and to each film's or video's share in them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from lightning import LightningDataModule
from numpy.typing import NDArray

from ...core.files import Table, content_digest, digest
from ...lightning_modules.base import Task
from ...metrics.ranking import defined_mean
from ..runs.layout import OWN_METHOD
from .base import Baseline, Evaluation, table_of
from .concepts import evaluate_concepts
from .fingerprints import evaluate_fingerprints
from .importance import evaluate_importance
from .scenes import evaluate_scenes
from .shots import evaluate_shots
from .topics import evaluate_topics

Evaluator = Callable[..., Evaluation]  # of a task that has just been validated and tested, and its datamodule

EVALUATORS: dict[str, Evaluator] = {
    "concepts": evaluate_concepts,
    "fingerprints": evaluate_fingerprints,
    "importance": evaluate_importance,
    "scenes": evaluate_scenes,
    "shots": evaluate_shots,
    "topics": evaluate_topics,
}
MOST_UNITS = 128  # each costs a scoring of every method, so more are dealt into this many groups


@dataclass(frozen=True)
class Outcome:
    """What a test showed. `baselines` has the other methods' scores. `test_set` is a digest of its items and labels."""

    evaluation: Evaluation | None = None
    baselines: dict[str, dict[str, float]] = field(default_factory=dict)
    shares: Table = ()
    unit: str | None = None
    test_set: str | None = None


def outcome_of(task: Task, datamodule: LightningDataModule, evaluate: Evaluator | None) -> Outcome:
    evaluate = evaluate or EVALUATORS.get(task.task)
    if evaluate is None:
        return Outcome()
    evaluation = evaluate(task, datamodule)
    names, units = np.unique(evaluation.units, return_inverse=True)
    units, unit = units.reshape(evaluation.units.shape), evaluation.unit
    if len(names) > MOST_UNITS:
        groups = [f"group {int(digest(name), 16) % MOST_UNITS}" for name in names.tolist()]
        names, group_of = np.unique(groups, return_inverse=True)
        units, unit = group_of[units], f"group of {unit}s"
    baselines, shares = {}, []
    for name, method in {OWN_METHOD: Baseline([task.tested]), **evaluation.baselines}.items():
        baselines[name] = whole = _scores(task, method, np.ones(len(units), bool))
        if len(names) > 1:
            without = [_scores(task, method, _rows_without(units, number)) for number in range(len(names))]
            by_score = {
                key: shares_of(whole[key], np.array([each[key] for each in without])) for key in whole
            }
            shares += table_of(method=[name] * len(names), unit=names, **by_score)
    del baselines[OWN_METHOD]
    test_set = digest(evaluation.units.tolist(), content_digest(evaluation.truth.astype(np.int64).tobytes()))
    return Outcome(evaluation, evaluation.others | baselines, shares, unit, test_set)


def shares_of(whole: float, without: NDArray[np.float64]) -> NDArray[np.float64]:
    """Jackknife pseudo-values, from the score without each unit. Their mean is the whole score.

    Where the score is a mean over units, they are the units' own scores.
    """
    shares: NDArray[np.float64] = whole + (len(without) - 1) * (without.mean() - without)
    return shares


def _rows_without(units: NDArray[np.integer], number: int) -> NDArray[np.bool_]:
    return np.asarray((units != number).reshape(len(units), -1).all(1))


def _scores(task: Task, method: Baseline, kept: NDArray[np.bool_]) -> dict[str, float]:
    draws = [task.score(rows[kept], method.metric) for rows in method.draws]
    return {key: defined_mean([draw[key] for draw in draws]) for key in method.only or draws[0]}
