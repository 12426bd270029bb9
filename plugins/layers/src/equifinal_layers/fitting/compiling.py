"""How the kernels are compiled."""

import numba
from numba.extending import register_jitable

# numba judges its cache by a kernel's own file: delete __pycache__ after editing one of its parts.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")

# A part allocates nothing, so it can do without reference counts, which on a curve of six points
# cost more than the arithmetic. Sums may be reordered; NaN and infinity keep their meaning.
part = register_jitable(
    error_model="numpy", no_cfunc_wrapper=True, _nrt=False, fastmath={"reassoc", "contract"}
)
