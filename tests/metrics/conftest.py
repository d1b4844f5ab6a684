import pytest
import torch
from skimage import data


@pytest.fixture(scope="session")
def photo():
    """A colorful public-domain portrait, (1, 3, 256, 256) in [0, 1]."""
    return torch.from_numpy(data.astronaut()[::2, ::2]).permute(2, 0, 1)[None] / 255


@pytest.fixture(scope="session")
def noise(photo):
    return torch.randn(photo.shape, generator=torch.Generator().manual_seed(0))
