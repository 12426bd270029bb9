"""How the kernels are compiled."""

import numba
from numba.extending import register_jitable

# numba judges its cache by a kernel's own file: delete __pycache__ after editing one of its parts.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")

# A part allocates and returns no array, so it can do without reference counts, which on a curve of
# six points cost more than the arithmetic. Sums may be reordered; NaN and infinity still count.
part = register_jitable(
    error_model="numpy", no_cfunc_wrapper=True, _nrt=False, fastmath={"reassoc", "contract"}
)

# A caller optimises all that it calls over again, so a deep chain of calls is slow to compile.
merged = numba.njit(inline="always", error_model="numpy")
