"""The W&B dashboard, as code."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from ..core.errors import ShotlabError, one_line
from ..core.imports import import_wandb

# By section: the validation score to follow, the test scores to compare, and the pictures.
SECTIONS = {
    "Scenes": ("mAP", ["mAP", "mIoU", "F1"], ["timelines", "precision_recall"]),
    "Fingerprints": ("micro_AP", ["micro_AP", "mAP"], ["precision_recall"]),
    "Topics": ("accuracy", ["accuracy", "mAP"], ["confusion"]),
    "Importance": ("kendall_tau", ["kendall_tau", "rank_MAE"], ["confusion"]),
    "Concepts": ("F1", ["F1", "mAP", "accuracy"], ["precision_recall"]),
}
VIEW = "nw-shotlab-v"
TABLES = ("beside", "films", "videos", "concepts")


def build_dashboard(entity: str, project: str) -> Any:
    """The workspace, unsaved. Runs are grouped by sweep."""
    if not find_spec("wandb_workspaces"):
        raise ShotlabError("The dashboard needs wandb-workspaces. Install shotlab with the `wandb` extra.")
    import_wandb()
    from wandb_workspaces import workspaces
    from wandb_workspaces.reports import v2 as panels

    def curves(*names: str) -> list[Any]:
        return [panels.LinePlot(title=name, x="epoch", y=[name]) for name in names]

    training = curves("train/loss", "val/loss", "train/lr", "speed/samples_per_s", "speed/data_wait")
    contents = {"Training": training}
    for name, (followed, compared, pictures) in SECTIONS.items():
        contents[name] = [
            *curves(f"val/{followed}"),
            *(panels.BarPlot(title=f"test/{score}", metrics=[f"test/{score}"]) for score in compared),
            *(panels.MediaBrowser(media_keys=[f"figures/{picture}"]) for picture in pictures),
        ]
    contents["Tables"] = [panels.WeavePanelSummaryTable(table_name=f"tables/{table}") for table in TABLES]
    sections = [workspaces.Section(name=name, panels=each, is_open=True) for name, each in contents.items()]
    grouping = workspaces.RunsetSettings(groupby=[workspaces.Metric("Group")])
    workspace = workspaces.Workspace(entity, project, "shotlab", sections, runset_settings=grouping)
    workspace._internal_name = VIEW  # W&B would draw one at random, by which it could not be found again
    return workspace


def create_dashboard(entity: str, project: str = "shotlab") -> str:
    """Save the dashboard as a view of a W&B project, or bring that view up to date. Returns its address."""
    wanted, wandb = build_dashboard(entity, project), import_wandb()
    if (mode := wandb.setup().settings.mode) != "online":
        raise ShotlabError(f"W&B is {mode} here. Run `wandb online`, and unset WANDB_MODE.")
    try:
        if wandb.login(prompt=False, verify=False):
            view = wanted
            with suppress(ValueError):  # there is no such view yet
                view = wanted.from_url(wanted.url)
            view.sections = wanted.sections
            return str(view.save().url)
    except Exception as error:  # W&B passes on the errors of its HTTP and GraphQL libraries
        raise ShotlabError(f"{entity}/{project}: W&B did not save the dashboard: {one_line(error)}") from None
    raise ShotlabError("There is no W&B key. Run `wandb login`, or set WANDB_API_KEY.")
