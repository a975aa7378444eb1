"""What trees and questions are made from: the output distributions of a model's states."""

from __future__ import annotations

from cytrain.errors import InputError
from cytrain.formats.gaussians import Gaussians, read_gaussians
from cytrain.formats.mdef import Mdef, read_mdef
from cytrain.formats.tables import Table, lifted, read_table
from cytrain.model.parameters import first_impossible_variance
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.model.acoustic import AcousticModel


class StateModel(NamedTuple):
    """Without Gaussians, states are compared by their weights: so for semi-continuous and PTM."""

    mdef: Mdef
    weights: Table  # Counts, as norm writes them.
    means: Gaussians | None = None
    variances: Gaussians | None = None

    @staticmethod
    def of(model: AcousticModel, continuous: bool) -> StateModel:
        """Take a model in memory as its files would hold it."""
        weights = Table(model.weights.shape, lifted(model.weights.values))
        gaussians = (model.means, model.variances) if continuous else (None, None)
        states = StateModel(model.definition.mdef, weights, *gaussians)
        states.check()
        return states

    @staticmethod
    def load(
        mdef: str, weights: str, means: str | None = None, variances: str | None = None
    ) -> StateModel:
        states = StateModel(
            read_mdef(mdef),
            read_table(weights, "mixture weights"),
            read_gaussians(means, "means") if means else None,
            read_gaussians(variances, "variances") if variances else None,
        )
        states.check(mdef, weights, str(means), str(variances))
        return states

    def check(
        self,
        mdef: str = "the model definition",
        weights: str = "the table of weights",
        means: str = "the table of means",
        variances: str = "the table of variances",
    ) -> None:
        """Refuse parts that do not fit. The arguments name them."""
        if self.weights.shape[0] < self.mdef.senone_count:
            raise InputError(
                f"{weights} has {self.weights.shape[0]} senones, but {mdef} has "
                f"{self.mdef.senone_count}"
            )
        if self.means is None and self.variances is None:
            return
        if self.means is None or self.variances is None:
            raise InputError("a continuous model needs both means and variances")
        if self.means.full:
            raise InputError(f"{means}: it holds full covariances, not means")
        if self.means.shape.table != self.weights.shape:
            raise InputError(
                f"{means} has {self.means.shape.describe()}, but {weights} has the shape "
                f"{self.weights.describe()}; for a semi-continuous or PTM model give .semi."
            )
        if self.variances.shape != self.means.shape:
            raise InputError(
                f"{variances} has {self.variances.shape.describe()}, but {means} has "
                f"{self.means.shape.describe()}"
            )
        values = self.variances.values
        if not self.variances.full and first_impossible_variance(values, self.means.values) >= 0:
            raise InputError(
                f"{variances}: it holds variances far below zero; was a file of means given in "
                "its place?"
            )
