from collections.abc import Sequence

from cytrain.training.trees.mixtures import Mixtures

class PhoneClusters:
    def __init__(self, mixtures: Mixtures, senones: Sequence[int | None]) -> None: ...
    def agglomerate(self, phones: Sequence[int], wanted: int) -> list[tuple[int, ...]]: ...
    def divide(
        self, groups: Sequence[tuple[int, ...]]
    ) -> tuple[float, tuple[int, ...], tuple[int, ...]]: ...
