"""The type alias for floating-point NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating]
