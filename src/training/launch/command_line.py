"""The arguments of `train`, as Hydra's own parser reads them."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import hydra
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_automatic_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from ...core.errors import ShotlabError
from .overrides import quote_path

CONFIG_PATH, CONFIG_NAME = "pkg://shotlab.conf", "train"
QUESTIONS = ("help", "hydra_help", "cfg", "info", "shell_completion")


@dataclass(frozen=True)
class CommandLine:
    """A parsed command line. `flags` are all its arguments but the overrides, and `options` is Hydra's reading."""

    flags: list[str]
    options: Namespace
    overrides: list[str]

    @classmethod
    def of(cls, arguments: Sequence[str]) -> Self:
        """Parse the arguments. Flags may stand anywhere among the overrides."""
        options = get_args_parser().parse_intermixed_args(arguments)
        flags = list(arguments)
        for override in reversed(options.overrides):
            del flags[len(flags) - 1 - flags[::-1].index(override)]
        # Hydra would look for a relative folder beside this file.
        if options.config_path and "://" not in options.config_path:
            options.config_path = str(Path(options.config_path).absolute())
            flags += ["--config-path", options.config_path]
        from_earlier_run = re.compile(r"\+*(ckpt_path=(?!null$)|resume=true)", re.IGNORECASE)
        overrides = options.overrides
        if any(map(from_earlier_run.match, overrides)):
            # The earlier run may have settings that the default model and datamodule lack.
            options.overrides = [re.sub(r"^(?=(datamodule|model)\.)", "++", each) for each in overrides]
        return cls(flags, options, [quote_path(override, options.multirun) for override in options.overrides])

    @property
    def only_asks(self) -> bool:
        return any(getattr(self.options, name) for name in QUESTIONS)

    def as_sweep(self) -> Self:
        overrides = []
        for override in self.options.overrides:
            # The sweeper makes `~key` into `~key=null`, which deletes only a null.
            if re.fullmatch(r"~\w+\.[\w.]+", override):
                overrides.append(f"++{override[1:]}=null")
            overrides.append(quote_path(override, multirun=True))
        flags = self.flags if self.options.multirun else [*self.flags, "-m"]
        return replace(self, flags=flags, overrides=overrides)

    def adding(self, *overrides: str) -> Self:
        """A copy with these overrides added. Each replaces any earlier one of its key."""
        keys = {override.partition("=")[0] for override in overrides}
        kept = [override for override in self.overrides if override.partition("=")[0] not in keys]
        return replace(self, overrides=[*kept, *overrides])

    def first_config(self) -> DictConfig:
        """The config of the first job, with Hydra's own."""
        config_path = self.options.config_path or CONFIG_PATH
        search_path = create_automatic_config_search_path(__file__, None, config_path)
        if folder := self.options.config_dir:
            if not Path(folder).is_dir():
                raise ShotlabError(f"{Path(folder).absolute()}: no such folder. Check --config-dir.")
            address = f"file://{Path(folder).absolute()}"
            search_path.prepend("command-line", address, SearchPathQuery("schema"))
        firsts = [
            f"{each.get_key_element()}={next(each.sweep_string_iterator())}"
            if each.is_discrete_sweep()
            else str(each.input_line)
            for each in OverridesParser.create().parse_overrides(self.as_sweep().overrides)
        ]
        try:
            composer = Hydra.create_main_hydra2(CONFIG_NAME, search_path)
            config_name = self.options.config_name or CONFIG_NAME
            config = composer.compose_config(config_name, firsts, RunMode.MULTIRUN)
        finally:
            GlobalHydra.instance().clear()
        HydraConfig.instance().set_config(config)  # for a sweep's folder that is named with `${hydra:...}`
        return config

    def launch(self, job: Callable[[DictConfig], float]) -> None:
        """Run the job under Hydra, which reads `sys.argv`, and is told to raise errors rather than report them."""
        os.environ["HYDRA_FULL_ERROR"] = "1"
        held, sys.argv = sys.argv, [sys.argv[0], *self.overrides, *self.flags]
        try:
            hydra.main(CONFIG_PATH, CONFIG_NAME)(job)()
        finally:
            sys.argv = held
