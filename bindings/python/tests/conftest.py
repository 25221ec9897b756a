import pytest
from support import LIBRARIES, TYPES


@pytest.fixture(params=list(LIBRARIES))
def lib(request):
    """Each library of arrays in turn. PLAIT_TEST_LIBRARIES, such as "cupy,torch-cuda", chooses among them."""
    return LIBRARIES[request.param]()


@pytest.fixture(params=TYPES, ids=lambda dtype: dtype.__name__)
def dtype(request):
    return request.param
