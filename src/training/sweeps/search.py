"""Adaptive search with Optuna. Its trials are ordinary sweep jobs, so any launcher runs them.

Hydra's own Optuna sweeper pins Optuna below version 3.
"""

from collections.abc import Callable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from ...core.errors import ShotlabError
from ...core.files import read_json, write_json
from ..results.jobs import read_jobs
from ..results.ranking import Entry, Ranking, rankings
from ..runs.layout import TRIALS


def run_search(config: DictConfig, folder: Path, launch: Callable[[str], None]) -> None:
    """Run the trials in rounds. A trial's value is its mean over whatever else is swept, such as seeds and folds.

    The study is rebuilt from the sweep's folder before each round, so the folder is all its state.
    """
    if not find_spec("optuna"):
        raise ShotlabError("search= needs Optuna. Install shotlab with the `search` extra.")
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = dict(_distributions(OmegaConf.to_container(config.search.space)))  # type: ignore[arg-type]
    for first in range(0, config.search.trials, config.search.parallel):
        sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=first, constant_liar=True)
        ranking = next(iter(rankings(read_jobs(folder), config.rank_on)), Ranking([], "", "max"))
        study = optuna.create_study(
            sampler=sampler, direction="maximize" if ranking.mode == "max" else "minimize"
        )
        ranked_jobs = [job for entry in ranking.entries for job in entry.jobs]
        for number in range(first):
            jobs = [job for job in ranked_jobs if job.settings.get("search.trial") == str(number)]
            trial = Entry({}, (), jobs)
            if jobs and trial.is_whole(ranking.metric):  # the search goes on without a trial that failed
                chosen = read_json(folder / TRIALS / f"{number}.json")
                value, _ = trial.summary(ranking.metric)
                study.add_trial(optuna.create_trial(params=chosen, distributions=space, value=value))
        numbers = range(first, min(first + config.search.parallel, config.search.trials))
        for number in numbers:
            if not (path := folder / TRIALS / f"{number}.json").exists():
                write_json(path, study.ask(space).params)
        launch(f"search.trial={','.join(map(str, numbers))}")


def _distributions(space: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Optuna's distributions by key. A leaf lists choices, or has `low`, `high` and maybe `log`. Ints give ints."""
    from optuna import distributions

    for key, node in space.items():
        if isinstance(node, list):
            yield prefix + key, distributions.CategoricalDistribution(node)
        elif isinstance(node, dict) and {"low", "high"} <= node.keys():
            whole = isinstance(node["low"], int) and isinstance(node["high"], int)
            kind = distributions.IntDistribution if whole else distributions.FloatDistribution
            yield prefix + key, kind(**node)
        elif isinstance(node, dict):
            yield from _distributions(node, f"{prefix}{key}.")
        elif node is not None:
            raise ShotlabError(f"search.space.{prefix}{key} is {node}. Give a list, or low and high.")
