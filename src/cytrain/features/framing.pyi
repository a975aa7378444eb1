from collections.abc import Callable

def plan_frames(samples: int, size: int, shift: int, block: int) -> bytearray: ...
def dither_frames(
    samples: memoryview,
    plan: bytearray,
    size: int,
    shift: int,
    draw: Callable[[int], bytes],
    wrap: bool,
) -> memoryview: ...
