"""An unfinished fine-tuning as one safetensors file: groups of tensors, and JSON about them."""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from nmtsmt.core.output import atomic_path

logger = logging.getLogger(__name__)

_VERSION = 1

Tensors = dict[str, Tensor]


def save_checkpoint(
    path: Path, identity: Any, place: dict[str, Any], groups: Mapping[str, Tensors]
) -> None:
    """Write the file atomically. ``identity`` is JSON data for what decides the result."""
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    about = {"identity": json.dumps([_VERSION, identity]), "place": json.dumps(place)}
    with atomic_path(path) as temporary:
        save_file(tensors, temporary, about)


def load_checkpoint(path: Path, identity: Any) -> tuple[dict[str, Any], dict[str, Tensors]] | None:
    """The place and the tensors, or None if there is no whole checkpoint of this identity."""
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as file:
            about = file.metadata() or {}
            if about.get("identity") != json.dumps([_VERSION, identity]):
                logger.warning("%s is of other data or settings; fine-tuning starts again", path)
                return None
            groups: dict[str, Tensors] = defaultdict(dict)
            for key in file.keys():  # noqa: SIM118 - it is no dictionary.
                group, _, name = key.partition("/")
                groups[group][name] = file.get_tensor(key).clone()
            return json.loads(about["place"]), groups
    except (SafetensorError, OSError):
        logger.warning("%s is damaged; fine-tuning starts again", path)
        return None
