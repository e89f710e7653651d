"""Results as strict JSON."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np


def members(result: object, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def to_json(fields: Mapping[str, Any]) -> str:
    return json.dumps(_plain(fields), allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    array = np.asarray(value)
    if array.dtype.kind == "f":
        array = np.where(np.isfinite(array), array, np.array(None))
    return (array.astype(str) if array.dtype.kind in "mM" else array).tolist()
