"""Optional libraries, imported on use."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the `extra` of fastpoly that provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}, which could not be imported ({error}); "
            f'run pip install ".[{extra}]" in the fastpoly checkout'
        ) from error
