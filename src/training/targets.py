"""Making the objects that a config names."""

from typing import Any

from hydra.utils import UNSAFE_DISABLE_EXECUTION_CHECKS, instantiate


def build(node: Any, **arguments: Any) -> Any:
    """Call the node's `_target_` with plain lists and dicts. Users write the config, so it may name any class."""
    return instantiate(
        node, _convert_="all", _execution_whitelist_=UNSAFE_DISABLE_EXECUTION_CHECKS, **arguments
    )
