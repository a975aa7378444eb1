"""How cepstra become feature vectors. The fields carry the names of SphinxTrain's flags."""

from __future__ import annotations

from cytrain.records import NamedTuple

# Each name of a kind of cepstral mean normalisation, old or new, with its present name.
CMN_KINDS = {"none": "none", "batch": "batch", "live": "live", "current": "batch", "prior": "live"}
AGC_KINDS = ("none", "max", "emax", "noise")


class FeatureSettings(NamedTuple):
    feat: str = "1s_c_d_dd"
    ceplen: int = 13
    cmn: str = "live"
    cmninit: str = "40,3,-1"
    varnorm: bool = False
    agc: str = "none"
    agcthresh: float = 2.0
    lda: str | None = None
    ldadim: int = 0
    svspec: str | None = None

    @property
    def learns(self) -> bool:
        """Tell whether an utterance's normalisation depends on the utterances before it."""
        return CMN_KINDS[self.cmn] == "live" or self.agc == "emax"
