from cytrain.formats.gaussians import Gaussians
from cytrain.formats.tables import Table
from cytrain.model.acoustic import AcousticModel

def split_model(model: AcousticModel, added: int, parity: bool = False) -> AcousticModel: ...
def split_gaussians(
    means: Gaussians,
    variances: Gaussians,
    weights: Table,
    occupancy: Table,
    added: int,
    parity: bool = False,
) -> tuple[Gaussians, Gaussians, Table]: ...
