"""Chooses the widest build of a vectorised module that this processor runs."""

import os
from importlib import import_module

from cytrain.errors import InputError

cdef extern from *:
    """
    #ifdef __x86_64__
    #define cpu_has(feature) __builtin_cpu_supports(feature)
    #else
    #define cpu_has(feature) 0
    #endif
    #define HAS_AVX2 (cpu_has("avx2") && cpu_has("fma"))
    #define HAS_AVX512 (cpu_has("avx512f") && cpu_has("avx512dq") && cpu_has("avx512vl"))
    """
    const bint HAS_AVX2
    const bint HAS_AVX512


def usable_kernels():
    """Name the builds that this processor runs, narrowest first."""
    builds = {"baseline": True, "avx2": HAS_AVX2, "avx512": HAS_AVX512}
    return [name for name, runs in builds.items() if runs]


def chosen_kernels():
    """Name the build in use: CYTRAIN_KERNELS if set, or else the widest."""
    usable = usable_kernels()
    chosen = os.environ.get("CYTRAIN_KERNELS") or usable[len(usable) - 1]
    if chosen not in usable:
        raise InputError(f"CYTRAIN_KERNELS is {chosen}; this processor runs {', '.join(usable)}")
    return chosen


def import_kernels(name):
    """Import the chosen build of a module whose name ends in `_simd`."""
    chosen = chosen_kernels()
    return import_module(name if chosen == "baseline" else f"{name}_{chosen}")
