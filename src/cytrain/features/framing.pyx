"""Which frames an utterance has, and the dither that each gets.

SphinxTrain reads audio in blocks and makes frames in batches. Two traces of that reach its output.
A batch's first frame is dithered afresh, while the others share noise with the frame before. And
the last, padded frame is dropped if a full frame was still waiting for its batch.
"""

from libc.limits cimport SHRT_MAX
from libc.string cimport memcpy

from cytrain.buffers cimport allocate

cdef enum:
    HELD_FRAMES = 10  # Its speech detector, even when off, holds back the first frames.


def plan_frames(Py_ssize_t samples, Py_ssize_t size, Py_ssize_t shift, Py_ssize_t block):
    """Return a byte for each frame: 1 if it is the first of a batch."""
    if not (samples >= 0 and 0 < shift <= size):
        raise ValueError("frames must advance and leave no gaps")
    block = max(block, size + shift)
    plan = bytearray(samples // shift + 1)
    cdef char* opens_batch = plan
    cdef Py_ssize_t made = 0, delivered = 0, read = 0, limit
    while read < samples:
        read = min(samples, read + block)
        while made * shift + size <= read:
            limit = delivered + (block - size) // shift
            if made < max(limit, HELD_FRAMES):
                opens_batch[made] = 1
                made = min(max(limit, HELD_FRAMES), (read - size) // shift + 1)
                delivered = min(made, limit) if made >= HELD_FRAMES else 0
                if made * shift + size == read:
                    break
            else:
                delivered = limit
    if made * shift < samples:
        opens_batch[made] = 1
        made += 1
    del plan[made:]
    return plan


def dither_frames(
    const short[::1] samples, const unsigned char[::1] plan, Py_ssize_t size, Py_ssize_t shift,
    draw, bint wrap,
):
    """Return a row for each frame: the sample before it, and then its own samples.

    `draw(count)` gives that many bytes, each 0 or 1. With `wrap`, as in SphinxTrain, noise turns the
    largest sample into the smallest.
    """
    cdef Py_ssize_t frames = plan.shape[0], frame, i, shared, length = 0
    if not (0 < shift <= size and frames and (frames - 1) * shift < samples.shape[0]):
        raise ValueError("the plan is not for these samples")
    cdef short[::1] rows = allocate(frames * (size + 1), sizeof(short), "h")
    cdef short* row
    cdef const short* previous
    cdef bytes drawn
    cdef const char* noise
    cdef int noisy
    for frame in range(frames):
        row = &rows[frame * (size + 1) + 1]
        length = min(size, samples.shape[0] - frame * shift)
        shared = 0
        if frame:
            previous = row - (size + 1)
            shared = 0 if plan[frame] else min(length, size - shift)
            memcpy(row - 1, previous + shift - 1, (shared + 1) * sizeof(short))
        drawn = draw(length - shared)
        noise = drawn
        if len(drawn) != length - shared:
            raise ValueError("draw gave the wrong amount of noise")
        for i in range(shared, length):
            noisy = samples[frame * shift + i] + noise[i - shared]
            row[i] = <short>(noisy if wrap else min(noisy, SHRT_MAX))
    return memoryview(rows)[: (frames - 1) * (size + 1) + 1 + length]
