"""Posterior dumps (.pdump): for each frame, the count that each Gaussian got."""

from __future__ import annotations

from collections.abc import Iterable

# A frame, and its rows of codebook, stream, density and count.
FramePosteriors = tuple[int, list[tuple[int, int, int, float]]]


def format_posteriors(frames: Iterable[FramePosteriors]) -> str:
    lines = []
    for frame, rows in frames:
        lines.append(f"time {frame}:")
        lines += [f"{book} {stream} {density} {count:g}" for book, stream, density, count in rows]
        lines.append("")
    return "".join(f"{line}\n" for line in lines)
