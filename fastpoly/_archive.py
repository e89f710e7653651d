"""The file of a saved model: an uncompressed NumPy archive with a JSON header, and no pickle."""

import json
import os
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastpoly._atomic import replacing

VERSION = 1
_HEADER = "fastpoly"

Path = str | os.PathLike[str]


def write_archive(
    path: Path, kind: str, header: dict[str, Any], arrays: dict[str, NDArray]
) -> None:
    text = json.dumps({"version": VERSION, "kind": kind, "arrays": list(arrays), **header})
    members: dict[str, Any] = {_HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
    with replacing(path) as temporary, open(temporary, "wb") as file:
        np.savez(file, **members)


def read_archive(path: Path) -> tuple[dict[str, Any], dict[str, NDArray]]:
    with open(os.fspath(path), "rb") as file:
        _require_ours(path, file.read(64))
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(_member(archive, _HEADER).tobytes())
                newer = header["version"] > VERSION
                # The header lists the arrays, as no checksum covers the archive's own list.
                names = [] if newer else header["arrays"]
                arrays = {name: _member(archive, name) for name in names}
        except Exception as error:  # Damage raises a dozen kinds of error in zipfile and NumPy.
            raise damaged(path) from error
    if newer:
        raise ValueError(
            f"{path} has format version {header['version']}, from a newer fastpoly. This one reads "
            f"up to version {VERSION}, so upgrade it."
        )
    return header, arrays


def damaged(path: Path) -> ValueError:
    return ValueError(
        f"{path} is a fastpoly model that is cut short or damaged. Copy or save it again."
    )


def _require_ours(path: Path, start: bytes) -> None:
    """Go by the name of the first member, which even a file that is cut short still has."""
    ours = b"PK\x03\x04" + start[4:30] + f"{_HEADER}.npy".encode()
    if not start or not ours.startswith(start[: len(ours)]):
        why = "" if start else ": it is empty"
        raise ValueError(f"{path} is not a fastpoly model{why}. Load a file that fit.save wrote.")


def _member(archive: zipfile.ZipFile, name: str) -> NDArray:
    entry = archive.getinfo(f"{name}.npy")
    if entry.compress_type != zipfile.ZIP_STORED:
        raise ValueError("A compressed member could expand without limit.")
    with archive.open(entry) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # Reading to the end is what checks the CRC.
            raise ValueError("A member is longer than its array.")
    return array
