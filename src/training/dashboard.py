"""The W&B dashboard, as code."""

import os
from importlib.util import find_spec
from typing import Any

from ..core.errors import ShotlabError, one_line
from .tracking import has_key

# By section: the validation score to follow, the test scores to compare, and the pictures.
SECTIONS = {
    "Scenes": ("mAP", ["mAP", "mIoU", "F1"], ["timelines", "precision_recall"]),
    "Fingerprints": ("micro_AP", ["micro_AP", "mAP"], ["precision_recall"]),
    "Topics": ("accuracy", ["accuracy", "mAP"], ["confusion"]),
    "Importance": ("kendall_tau", ["kendall_tau", "rank_MAE"], ["confusion"]),
    "Concepts": ("F1", ["F1", "mAP", "accuracy"], ["precision_recall"]),
}
TABLES = ("beside", "films", "videos", "concepts")


def build_dashboard(entity: str, project: str) -> Any:
    """The workspace, unsaved. Runs are grouped by sweep."""
    if not find_spec("wandb_workspaces"):
        raise ShotlabError("The dashboard needs wandb-workspaces. Install shotlab with the `wandb` extra.")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    from wandb_workspaces import workspaces
    from wandb_workspaces.reports import v2 as panels

    def curves(*names: str) -> list[Any]:
        return [panels.LinePlot(title=name, x="epoch", y=[name]) for name in names]

    contents = {"Training": curves("train/loss", "val/loss", "speed/samples_per_s", "speed/data_wait")}
    for name, (followed, compared, pictures) in SECTIONS.items():
        contents[name] = [
            *curves(f"val/{followed}"),
            *(panels.BarPlot(title=f"test/{score}", metrics=[f"test/{score}"]) for score in compared),
            *(panels.MediaBrowser(media_keys=[f"figures/{picture}"]) for picture in pictures),
        ]
    contents["Tables"] = [panels.WeavePanelSummaryTable(table_name=f"tables/{table}") for table in TABLES]
    sections = [workspaces.Section(name=name, panels=each, is_open=True) for name, each in contents.items()]
    grouping = workspaces.RunsetSettings(groupby=[workspaces.Metric("Group")])
    return workspaces.Workspace(
        entity=entity, project=project, name="shotlab", sections=sections, runset_settings=grouping
    )


def create_dashboard(entity: str, project: str = "shotlab") -> str:
    """Save the dashboard as a view of a W&B project, and return its address."""
    workspace = build_dashboard(entity, project)
    if not has_key():
        raise ShotlabError("There is no W&B key. Run `wandb login`, or set WANDB_API_KEY.")
    try:
        return str(workspace.save().url)
    except Exception as error:  # W&B passes on the errors of its HTTP and GraphQL libraries
        raise ShotlabError(
            f"{entity}/{project}: W&B did not save the dashboard: {one_line(error)[:300]}"
        ) from None
