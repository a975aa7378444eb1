from cytrain.formats.gaussian_counts import GaussianCounts
from cytrain.formats.tables import Table
from cytrain.training.update import Parameters

def add_pseudo_count(
    senone: int, weights: Table | None, gaussians: GaussianCounts | None, old: Parameters
) -> None: ...
