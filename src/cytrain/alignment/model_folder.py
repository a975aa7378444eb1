"""A model folder, with all that it says of how to use it."""

from __future__ import annotations

import os
from collections.abc import Mapping

from cytrain.errors import InputError
from cytrain.features.front_end_settings import FrontEndSettings, parse_setting
from cytrain.features.settings import AGC_KINDS, CMN_KINDS, FeatureSettings
from cytrain.formats.feat_params import read_feat_params
from cytrain.limits import MAX_FEATURE_LENGTH
from cytrain.model.acoustic import AcousticModel
from cytrain.model.companions import FEAT_PARAMS, FILLERS, TRANSFORM
from cytrain.records import NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cytrain.arguments import StrPath


class ModelFolder(NamedTuple):
    model: AcousticModel
    front_end: FrontEndSettings
    features: FeatureSettings
    fillers: str | None  # The path of the filler dictionary.

    @staticmethod
    def load(
        source: AcousticModel | StrPath,
        feat_params: StrPath | None = None,
        fillers: StrPath | None = None,
    ) -> ModelFolder:
        """`feat_params` and `fillers` are files to use in place of the folder's own."""
        if not isinstance(source, AcousticModel):
            model, folder = AcousticModel.load(source), os.fspath(source)
        elif source.folder:
            source.validate()
            model, folder = source, source.folder
        else:
            raise InputError(f"the model's features are unknown; set its folder, for {FEAT_PARAMS}")

        def present(name: str) -> str | None:
            path = os.path.join(folder, name)
            return path if os.path.exists(path) else None

        feat_params = feat_params or present(FEAT_PARAMS)
        if feat_params is None:
            raise InputError(
                f"{folder} has no {FEAT_PARAMS}, so the features it was trained on are unknown; "
                "copy that file in, or give --feat-params"
            )
        params = read_feat_params(os.fspath(feat_params))
        try:
            front_end = FrontEndSettings.from_feat_params(params)
            features = _feature_settings({"ceplen": str(front_end.width), **params})
        except InputError as error:
            raise InputError(f"{feat_params}: {error}") from None
        features = fit_transform(features._replace(lda=present(TRANSFORM) or features.lda), model)
        fillers = os.fspath(fillers) if fillers else present(FILLERS)
        return ModelFolder(model, front_end, features, fillers)


def fit_transform(features: FeatureSettings, model: AcousticModel) -> FeatureSettings:
    """The recipes give no -ldadim. The model tells how many dimensions it was trained on."""
    if features.lda and not features.ldadim and not features.svspec:
        return features._replace(ldadim=model.means.shape.stream_lengths[0])
    return features


def _feature_settings(params: Mapping[str, str]) -> FeatureSettings:
    given = {
        name: parse_setting(name, params[name], default)
        for name, default in FeatureSettings._field_defaults.items()
        if name in params
    }
    settings = FeatureSettings(**given)  # type: ignore[arg-type]
    for name, known in (("cmn", CMN_KINDS), ("agc", AGC_KINDS)):
        if (value := getattr(settings, name)) not in known:
            raise InputError(f"-{name} is '{value}', but must be one of {', '.join(known)}")
    if not 0 < settings.ceplen <= MAX_FEATURE_LENGTH or settings.ldadim < 0:
        raise InputError(f"-ceplen must be from 1 to {MAX_FEATURE_LENGTH}, and -ldadim at least 0")
    return settings
