import pytest
from support import FIXTURE, NO_CAPTURES, REAL, captures, lacks

import sqtt


@pytest.fixture(params=captures())
def any_capture(request):
    """The path and the listings of each of our captures, and of each real one."""
    if request.param[0] is None:
        lacks(NO_CAPTURES)
    return request.param


@pytest.fixture
def real():
    if not REAL.is_dir():
        lacks(NO_CAPTURES)
    return REAL


@pytest.fixture
def dispatch():
    return sqtt.open(FIXTURE).dispatches[0]
