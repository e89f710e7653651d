"""Writing a file so that a failed run leaves the old one as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft with the suffix of `path`, which takes its place if the block succeeds."""
    path = Path(path)
    if path.exists() and not path.is_file():
        yield path  # A pipe or a device such as /dev/null must be written to, never replaced.
        return

    target = Path(os.path.realpath(path))
    draft = target.with_name(f".fastpoly-{secrets.token_hex(8)}{path.suffix}")
    try:
        draft.touch(exist_ok=False)  # Unlike tempfile's, its permissions follow the umask.
        try:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if str(error.filename) == str(draft):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
