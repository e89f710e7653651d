from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets, which the project does not ship."""
    if not SHARED.is_dir():
        pytest.skip("the public data sets in ../shared/data are absent")
    return SHARED


@pytest.fixture(scope="session")
def studies():
    return Path(__file__).parent / "data"
