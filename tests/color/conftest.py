import warnings

import numpy as np
import pytest
import torch


@pytest.fixture(scope="session")
def colour():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns about each missing optional dependency
        import colour
    return colour


@pytest.fixture
def colors():
    """Random sRGB colors in double precision, (3, 40, 50)."""
    return torch.from_numpy(np.random.default_rng(0).random((3, 40, 50)))


@pytest.fixture(params=[torch.float32, torch.float64], ids=["float32", "float64"])
def corners(request):
    """The corners of the RGB cube and two grays, (3, 1, 10), with `requires_grad`."""
    cube = torch.cartesian_prod(*[torch.tensor([0.0, 1.0])] * 3)
    rows = torch.cat([cube, torch.full((1, 3), 0.5), torch.full((1, 3), 1 / 255)])
    return rows.T[:, None].to(request.param).contiguous().requires_grad_()
