"""An acoustic model as its files hold it: weights and transitions are counts, nothing is floored."""

from __future__ import annotations

import os
from array import array
from collections.abc import Iterable, Mapping

from cytrain.errors import InputError
from cytrain.formats.drafts import finish_pending
from cytrain.formats.files import write_files
from cytrain.formats.gaussians import Gaussians, encode_gaussians, read_gaussians
from cytrain.formats.maps import IndexMap, encode_map, read_map
from cytrain.formats.mdef import encode_mdef, read_mdef
from cytrain.formats.tables import Table, encode_table, read_table
from cytrain.model.companions import (
    SENONE_MAP,
    placed_companions,
    read_companions,
    stale_companions,
)
from cytrain.model.definition import ModelDefinition
from cytrain.model.parameters import first_impossible_variance
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.arguments import StrPath

CONTINUOUS = ".cont."
SEMI_CONTINUOUS = ".semi."
PHONE_TIED = ".ptm."

_WEIGHTS = "mixture_weights"
_PACKED_WEIGHTS = "sendump"


class ModelFiles(NamedTuple):
    mdef: str
    means: str
    variances: str
    weights: str
    transitions: str

    @staticmethod
    def in_folder(folder: str) -> ModelFiles:
        names = ("mdef", "means", "variances", _WEIGHTS, "transition_matrices")
        return ModelFiles(*(os.path.join(folder, name) for name in names))


class AcousticModel(NamedTuple):
    definition: ModelDefinition
    codebook_of: array[int]  # By senone.
    means: Gaussians
    variances: Gaussians
    weights: Table
    transitions: Table
    # If it was loaded from one: the folder whose feat.params and fillers go with it.
    folder: str | None = None

    @staticmethod
    def load(source: StrPath | ModelFiles, tying: str | None = None) -> AcousticModel:
        """Read a model from a folder or from loose files, and check that its parts fit.

        `tying` is .cont., .semi., .ptm. or a map file. If it is not given, the folder's senmgau or
        else the shapes tell it.
        """
        if not isinstance(source, ModelFiles):
            own_map = os.path.join(source, SENONE_MAP)
            tying = tying or (own_map if os.path.exists(own_map) else None)
            model = AcousticModel.load(ModelFiles.in_folder(os.fspath(source)), tying)
            return model._replace(folder=os.path.realpath(source))
        files = source
        definition = ModelDefinition(read_mdef(files.mdef))
        means = read_gaussians(files.means, "means")
        mapping = senone_map(definition, tying or _evident_tying(definition, means, files))
        if mapping.target_count != means.shape.codebooks:
            raise InputError(
                f"{files.means} has {means.shape.codebooks} codebooks, but -ts2cbfn {tying} with "
                f"{files.mdef} gives {mapping.target_count}"
            )
        model = AcousticModel(
            definition,
            mapping.targets,
            means,
            read_gaussians(files.variances, "variances"),
            read_weights(files.weights),
            read_table(files.transitions, "transition matrices"),
        )
        model.check(files)
        return model

    def save(self, folder: StrPath) -> None:
        """Write a whole model folder, or nothing. What goes with the model is copied too."""
        self.validate()
        folder = os.fspath(folder)
        files, stale = ModelFiles.in_folder(folder), [os.path.join(folder, SENONE_MAP)]
        named = {"mdef": encode_mdef(self.definition.mdef)}
        if self.folder:
            named |= read_companions(self.folder)
            stale += stale_companions(folder)
        if not self._has_evident_tying():
            named[SENONE_MAP] = encode_map(IndexMap(self.codebook_of, self.means.shape.codebooks))
        contents = placed_companions(folder, named)
        write_model_files(contents | self.encode_parameters(files), stale)

    def validate(self) -> None:
        """Refuse values that no training gives, before they are saved or reach compiled code."""
        from cytrain.model.validation import check_indexes, check_variance_signs

        names = ModelFiles("the definition", "means", "variances", "weights", "transitions")
        parts = self.means, self.variances, self.weights, self.transitions
        for name, part in zip(names[1:], parts, strict=True):
            if not isinstance(part, Gaussians | Table):
                raise InputError(f"{name}: give it as Gaussians.from_numpy or Table.from_numpy")
            part.check(name)
        check_indexes(self.definition.mdef, self.codebook_of, self.means.shape.codebooks)
        if self.variances.shape == self.means.shape and not self.means.full:
            check_variance_signs(self.variances, self.means)
        self.check(names)

    def _has_evident_tying(self) -> bool:
        tying = _usual_tyings(self.definition).get(self.means.shape.codebooks)
        return tying is not None and senone_map(self.definition, tying).targets == self.codebook_of

    def check(self, files: ModelFiles) -> None:
        """Refuse parts that do not fit. `files` names them."""
        mdef, shape = self.definition.mdef, self.means.shape
        check_variances(self.variances, self.means, files.variances, files.means)
        for path, table, wanted in (
            (files.weights, self.weights, (mdef.senone_count, *shape.table[1:])),
            (
                files.transitions,
                self.transitions,
                (mdef.matrix_count, mdef.states, mdef.states + 1),
            ),
        ):
            if table.shape != wanted:
                raise InputError(
                    f"{path} has the shape {table.describe()}, but {files.mdef} and {files.means} "
                    f"call for {' x '.join(map(str, wanted))}"
                )

    def check_streams(self, lengths: tuple[int, ...]) -> None:
        """Refuse features whose streams have other lengths than the model's."""
        if lengths != self.means.shape.stream_lengths:
            raise InputError(
                f"the features have streams of length {lengths}, but the model's are "
                f"{self.means.shape.stream_lengths}; check -feat, -ceplen, -svspec and -lda"
            )

    def encode_parameters(self, files: ModelFiles) -> dict[str, bytes]:
        """Encode everything but the definition, by path."""
        return {
            files.means: encode_gaussians(self.means),
            files.variances: encode_gaussians(self.variances),
            files.weights: encode_table(self.weights),
            files.transitions: encode_table(self.transitions),
        }


def check_variances(variances: Gaussians, means: Gaussians, path: str, means_path: str) -> None:
    """Refuse variances that cannot belong to the means."""
    if means.full:
        raise InputError(f"{means_path}: it holds full covariances, not means")
    if variances.shape != means.shape:
        raise InputError(
            f"{path} has {variances.shape.describe()}, but {means_path} has "
            f"{means.shape.describe()}"
        )
    index = -1 if variances.full else first_impossible_variance(variances.values, means.values)
    if index >= 0:
        raise InputError(
            f"{path}: it holds the variance {variances.values[index]:g}, far below zero; was a "
            "file of means given in its place?"
        )


def read_weights(path: str) -> Table:
    """Read mixture weights. PocketSphinx's packed form stands in for them if they are absent."""
    folder, name = os.path.split(path)
    finish_pending(folder)
    packed = os.path.join(folder, _PACKED_WEIGHTS)
    if path == packed or (name == _WEIGHTS and not os.path.exists(path) and os.path.exists(packed)):
        from cytrain.formats.sendump import read_sendump

        return read_sendump(packed)
    return read_table(path, "mixture weights")


def write_model_files(contents: Mapping[str, bytes], stale: Iterable[str] = ()) -> None:
    """Write files of a model, and drop a `sendump` that PocketSphinx would prefer to new weights."""
    folders = [folder for folder, name in map(os.path.split, contents) if name == _WEIGHTS]
    write_files(contents, [*stale, *(os.path.join(folder, _PACKED_WEIGHTS) for folder in folders)])


def senone_map(definition: ModelDefinition, tying: str) -> IndexMap:
    """Map senones to codebooks, by the name of a kind of tying or from a file."""
    senones = definition.mdef.senone_count
    if tying == CONTINUOUS:
        return IndexMap(array("i", range(senones)), senones)
    if tying == SEMI_CONTINUOUS:
        return IndexMap(array("i", [0]) * senones, 1)
    if tying == PHONE_TIED:
        return IndexMap(definition.senone_phones(), len(definition.phones.names))
    mapping = read_map(tying, "senone-to-codebook map")
    if len(mapping.targets) != senones:
        raise InputError(f"{tying} maps {len(mapping.targets)} senones; the mdef has {senones}")
    if any(mapping.targets[senone] < 0 for senone in set(definition.mdef.senones)):
        raise InputError(f"{tying} gives no codebook to a senone that the mdef uses")
    return mapping


def _usual_tyings(definition: ModelDefinition) -> dict[int, str]:
    """By the number of codebooks that each gives."""
    return {
        len(definition.phones.names): PHONE_TIED,
        1: SEMI_CONTINUOUS,
        definition.mdef.senone_count: CONTINUOUS,
    }


def _evident_tying(definition: ModelDefinition, means: Gaussians, files: ModelFiles) -> str:
    kinds = _usual_tyings(definition)
    if means.shape.codebooks not in kinds:
        raise InputError(
            f"{files.means} has {means.shape.codebooks} codebooks, which fits no usual tying of "
            f"the {definition.mdef.senone_count} senones of {files.mdef}; are they of one model? "
            "If so, give its tying (-ts2cbfn or -senmgau)"
        )
    return kinds[means.shape.codebooks]
