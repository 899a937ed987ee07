"""Weights & Biases, on request: one run per job, and never a prompt."""

import netrc
import os
import uuid
from importlib.util import find_spec
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from lightning.pytorch.loggers import Logger, WandbLogger
from omegaconf import DictConfig, OmegaConf

from ..core.console import messages
from ..core.errors import ShotlabError, one_line
from ..core.files import write_text
from ..nets.registry import describe_net, short_name
from .layout import LOGS, RESULTS
from .loggers import wandb_settings
from .ranks import is_first_rank

if TYPE_CHECKING:
    from .evaluators.outcome import Outcome


class Tracker:
    """Holds the job's W&B run, if its config asks for one. Only rank 0 has a run."""

    def __init__(self, config: DictConfig, folder: Path) -> None:
        self.settings = wandb_settings(config)
        self.config, self.folder = config, folder
        self.run: Any = None
        self.loggers: list[Logger] = []

    def __enter__(self) -> Self:
        if not self.settings:
            return self
        if not find_spec("wandb"):
            raise ShotlabError(
                "logger=wandb needs the wandb package. Install shotlab with the `wandb` extra."
            )
        if is_first_rank():
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
            import wandb

            try:
                self.run = self._start()
            except TypeError as error:
                raise ShotlabError(f"logger.wandb has a setting that W&B does not know: {error}.") from None
            except wandb.Error as error:
                cause = one_line(error)[:200]
                raise ShotlabError(f"W&B cannot be reached: {cause} Set logger.wandb.offline=true.") from None
        # Every rank needs the same list of loggers, since Lightning synchronises around them.
        self.loggers = [WandbLogger(experiment=self.run, save_dir=self.folder)]
        return self

    def _start(self) -> Any:
        import wandb

        assert self.settings is not None
        logs = self.folder / LOGS
        id_file = logs / "wandb-id.txt"  # a resumed job continues the same run
        if not id_file.exists():
            write_text(id_file, uuid.uuid4().hex[:12])
        mode: Any = "offline" if self.settings.get("offline") else os.environ.get("WANDB_MODE", "online")
        if mode == "online" and not has_key():
            mode = "offline"
            messages.print(f"No W&B key, so the run is kept offline. `wandb sync` uploads it from {logs}.")
        settings: Any = OmegaConf.to_container(self.config)
        net = settings["model"]["net"]
        labels: dict[str, Any] = {"name": self.folder.name, "job_type": short_name(describe_net(net)["name"])}
        chosen = {key: value for key, value in settings["logger"]["wandb"].items() if key != "offline"}
        return wandb.init(
            **labels | chosen,
            id=id_file.read_text(),
            resume="allow" if mode == "online" else None,
            mode=mode,
            dir=logs,
            config=settings,
            reinit="create_new",
            settings=wandb.Settings(silent=True, console="off", save_code=False, disable_git=True),
        )

    def log_outcome(self, scores: dict[str, float], outcome: Outcome) -> None:
        """Send the tables and the plots. None of them holds a frame of a video."""
        if self.run is None or (evaluation := outcome.evaluation) is None:
            return
        import wandb

        baselines = [{"method": method, **values} for method, values in outcome.beside.items()]
        media: dict[str, object] = {}
        for name, rows in {**evaluation.tables, "beside": baselines}.items():
            if name != "predictions":
                columns: list[Any] = list(dict.fromkeys(column for row in rows for column in row))
                media[f"tables/{name}"] = wandb.Table(
                    columns, [[row.get(c) for c in columns] for row in rows]
                )
        pictures: dict[str, list[object]] = {}
        for name in evaluation.figures:
            path = self.folder / RESULTS / f"{name}.png"
            pictures.setdefault(f"figures/{name.split('/')[0]}", []).append(
                wandb.Image(path, caption=path.stem)
            )
        self.run.log(media | pictures)
        self.run.summary.update(scores)

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self.run is not None:
            self.run.finish(exit_code=int(error is not None))


def has_key() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = os.environ.get("WANDB_BASE_URL", "api.wandb.ai").split("//")[-1].rstrip("/")
    try:
        return host in netrc.netrc(os.environ.get("NETRC")).hosts
    except OSError, netrc.NetrcParseError:
        return False
