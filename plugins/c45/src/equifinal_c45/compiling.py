"""How the kernels are compiled."""

import numba
from numba.extending import register_jitable

# Called from Python, and kept on disk. numba looks only at a kernel's own file to see whether its
# cache is stale, so delete __pycache__ after editing a part that another file's kernel calls.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy")

# Compiled into the kernels that call it. From Python it is an ordinary function.
part = register_jitable(error_model="numpy", no_cfunc_wrapper=True)
inlined = register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=True)
