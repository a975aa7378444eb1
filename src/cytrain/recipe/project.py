"""Where a project's files are, in SphinxTrain's layout."""

from __future__ import annotations

import os

from cytrain.errors import InputError
from cytrain.features.settings import AGC_KINDS, CMN_KINDS, FeatureSettings
from cytrain.formats.tables import read_transform
from cytrain.graph.builder import GraphSettings
from cytrain.limits import MAX_FEATURE_LENGTH
from cytrain.recipe.config import Config
from cytrain.records import NamedTuple
from cytrain.training.corpus import Folder

_LARGEST_WARP = 4


class Lists(NamedTuple):
    file_list: str
    transcripts: str


class Project:
    """Nothing is remembered, since some answers change as stages write their files."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.name = config.required("CFG_EXPTNAME")
        self.folder = config.path("CFG_BASE_DIR")

    @property
    def dictionary(self) -> str:
        """The one for training and decoding, which is never stage 00a's."""
        if self.config.switch("CFG_FORCE_ALIGN_SPD"):
            return self.alignment_file("spdict")
        return self.dictionary_as_given

    @property
    def dictionary_as_given(self) -> str:
        path = self.config.path("CFG_DICTIONARY")
        return f"{path}.full" if self.config.switch("CFG_G2P_MODEL") else path

    @property
    def filler_dictionary(self) -> str:
        return self.config.path("CFG_FILLERDICT")

    @property
    def phone_list(self) -> str:
        return self.config.path("CFG_RAWPHONEFILE")

    @property
    def given_lists(self) -> Lists:
        """The user's own, which verification, the flat start and stages 10 and 11 read."""
        return Lists(self.config.path("CFG_LISTOFFILES"), self.config.path("CFG_TRANSCRIPTFILE"))

    @property
    def first_training_lists(self) -> Lists:
        """What stage 20 reads. SphinxTrain would take stage 21's, left by an earlier run."""
        if self.config.switch("CFG_VTLN"):
            return Lists(self.vtln_file("alignedfiles"), self.vtln_file("alignedtranscripts"))
        if self.config.switch("CFG_FORCE_ALIGN_SPD"):
            return self.aligned_lists._replace(transcripts=self.alignment_file("sptranscripts"))
        if self.config.switch("CFG_FORCEDALIGN"):
            return self.aligned_lists
        return self.given_lists

    @property
    def training_lists(self) -> Lists:
        """What stages 22, 30 and 50 read."""
        lists = self.first_training_lists
        if (
            lists == self.given_lists
            and self.config.switch("CFG_MULTIPRON")
            and os.path.isfile(self.multipron_transcripts)
        ):
            return lists._replace(transcripts=self.multipron_transcripts)
        return lists

    @property
    def aligned_lists(self) -> Lists:
        """What stage 11 writes."""
        return Lists(self.alignment_file("alignedfiles"), self.alignment_file("alignedtranscripts"))

    @property
    def multipron_transcripts(self) -> str:
        """What stage 21 writes."""
        return f"{self.folder}/multipron_align/{self.name}.multipron.transcription"

    @property
    def test_lists(self) -> Lists:
        return Lists(
            self.config.path("DEC_CFG_LISTOFFILES"), self.config.path("DEC_CFG_TRANSCRIPTFILE")
        )

    @property
    def audio_folder(self) -> Folder:
        return self._folder("CFG_WAVFILES_DIR", "CFG_WAVFILE_EXTENSION")

    @property
    def feature_folder(self) -> Folder:
        return self._folder("CFG_FEATFILES_DIR", "CFG_FEATFILE_EXTENSION")

    @property
    def test_feature_folder(self) -> Folder:
        return self._folder("DEC_CFG_FEATFILES_DIR", "DEC_CFG_FEATFILE_EXTENSION")

    @property
    def warps(self) -> list[str]:
        """The factors for VTLN to try, as they name folders."""
        config = self.config
        if not config.switch("CFG_VTLN"):
            return []
        start, end, step = (config.number(f"CFG_VTLN_{name}") for name in ("START", "END", "STEP"))
        for name, value, least in (
            ("START", start, 0.01),
            ("END", end, start),
            ("STEP", step, 0.01),
        ):
            if not least <= value <= _LARGEST_WARP:
                raise config.bad_value(f"CFG_VTLN_{name}", f"from {least} to {_LARGEST_WARP}")
        # 1.35 + 0.05 is just above 1.40 in binary, so SphinxTrain leaves out such an end.
        end += 0 if config.switch("CFG_PARITY") else 1e-9
        warps = [f"{start:.2f}"]
        while (following := float(warps[-1]) + step) <= end:
            warps.append(f"{following:.2f}")
        return warps

    def warped_feature_folder(self, warp: str) -> Folder:
        folder = self.feature_folder
        return folder._replace(path=f"{folder.path}/{warp}")

    @property
    def lda_transform(self) -> str:
        """What stage 01 writes."""
        return f"{self.config.path('CFG_MODEL_DIR')}/{self.name}.lda"

    @property
    def feature_transform(self) -> str:
        """What stage 02 writes."""
        return f"{self.config.path('CFG_MODEL_DIR')}/{self.name}.mllt"

    @property
    def transforms_features(self) -> bool:
        """The cfg decides. SphinxTrain would use any transform that an earlier run left."""
        return self.config.switch("CFG_LDA_MLLT") and self.config.integer("CFG_NUM_STREAMS") == 1

    @property
    def warnings(self) -> list[str]:
        config, warnings = self.config, self._transform_warnings()
        if config.switch("CFG_INHERIT_MIXTURES") and not config.switch("CFG_CD_TRAIN"):
            warnings.append(
                "$CFG_INHERIT_MIXTURES has no effect, since $CFG_CD_TRAIN is off; it is "
                "$CFG_CI_MGAU that gives this model mixtures"
            )
        return warnings

    def _transform_warnings(self) -> list[str]:
        if self.transforms_features:
            return []
        if self.config.switch("CFG_LDA_MLLT"):
            return ["$CFG_LDA_MLLT has no effect, since $CFG_NUM_STREAMS is not 1"]
        if self.config.text("CFG_MODEL_DIR") and os.path.exists(self.feature_transform):
            return [f"{self.feature_transform} is not used, since $CFG_LDA_MLLT is off"]
        return []

    @property
    def untransformed_features(self) -> FeatureSettings:
        config = self.config
        return FeatureSettings(
            feat=config.required("CFG_FEATURE"),
            ceplen=config.integer("CFG_VECTOR_LENGTH", 1, MAX_FEATURE_LENGTH),
            cmn=CMN_KINDS[config.choice("CFG_CMN", CMN_KINDS)],
            varnorm=config.switch("CFG_VARNORM"),
            agc=config.choice("CFG_AGC", AGC_KINDS),
            svspec=config.text("CFG_SVSPEC") or None,
        )

    @property
    def feature_settings(self) -> FeatureSettings:
        """What the stages after 02 train on."""
        if not self.transforms_features:
            return self.untransformed_features
        path, dimension = self.feature_transform, self.config.integer("CFG_LDA_DIMENSION")
        if not os.path.exists(path):
            raise InputError(
                f"{path} is missing; run stages 01 and 02, or switch off $CFG_LDA_MLLT"
            )
        _, outputs, _ = read_transform(path).shape
        if outputs < dimension:
            raise InputError(
                f"{path} has {outputs} dimensions, but $CFG_LDA_DIMENSION is {dimension}; run stage "
                "02 again"
            )
        return self.untransformed_features._replace(lda=path, ldadim=dimension)

    @property
    def graph_settings(self) -> GraphSettings:
        return GraphSettings(
            self.config.switch("CFG_MULTIPRON_TRAINING"),
            self.config.switch("CFG_PARITY"),
            self.multipron_extra("CFG_OPTIONAL_FINAL_SILENCE"),
            self.multipron_extra("CFG_OPTIONAL_PAUSES"),
            self.config.number("CFG_PAUSE_PROB"),
        )

    @property
    def has_multipron_extras(self) -> bool:
        """With one pronunciation a word, or under parity, the results have to be SphinxTrain's."""
        return self.config.switch("CFG_MULTIPRON_TRAINING") and not self.config.switch("CFG_PARITY")

    def multipron_extra(self, name: str) -> bool:
        return self.has_multipron_extras and self.config.switch(name)

    @property
    def report(self) -> str:
        return f"{self.folder}/{self.name}.html"

    @property
    def models_folder(self) -> str:
        """SphinxTrain writes its models here whatever $CFG_MODEL_DIR says."""
        return f"{self.folder}/model_parameters"

    def model_folder(self, kind: str, suffix: str = "") -> str:
        """("ci", "flatinitial") gives model_parameters/NAME.ci_cont_flatinitial."""
        parts = [kind, self.config.required("CFG_DIRLABEL"), suffix]
        return f"{self.models_folder}/{self.name}.{'_'.join(filter(None, parts))}"

    def architecture_file(self, ending: str) -> str:
        """Give the path for an ending such as ci.mdef, topology or phonelist."""
        return f"{self.folder}/model_architecture/{self.name}.{ending}"

    def alignment_file(self, ending: str) -> str:
        return f"{self.folder}/falignout/{self.name}.{ending}"

    def vtln_file(self, ending: str) -> str:
        return f"{self.folder}/vtlnout/{self.name}.{ending}"

    def tree_folder(self, senones: int | None = None) -> str:
        """Give the folder of the trees pruned to so many senones, or of the unpruned ones."""
        return f"{self.folder}/trees/{self.name}.{'unpruned' if senones is None else senones}"

    def log_folder(self, stage: str) -> str:
        """The stage is named in full, as in 20.ci_hmm."""
        return f"{self.config.path('CFG_LOG_DIR')}/{stage}"

    def buffer_folder(self, part: int) -> str:
        """Give the folder for the counts of one part, numbered from 1."""
        return f"{self.config.path('CFG_BWACCUM_DIR')}/{self.name}_buff_{part}"

    def _folder(self, path: str, extension: str) -> Folder:
        return Folder(self.config.path(path), self.config.text(extension) or "")
