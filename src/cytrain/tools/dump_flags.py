"""The flags that agg_seg and kmeans_init share."""

from __future__ import annotations

from cytrain.tools.flags import Flag, comma_list

BY_STATE = "dumps by state or phone are not supported (init_gau -segdir starts from segmentations)"

DUMP = (
    Flag("segdmpfn", str, None, "The dump of feature vectors", required=True),
    Flag("segdmpdirs", comma_list, None, "As in SphinxTrain, no part of the path of -segdmpfn"),
)


def by_state_flags(names: str, **defaults: str) -> list[Flag]:
    """Refuse flags that serve only dumps by state, unless they have their defaults."""
    flags = {**dict.fromkeys(names.split()), **defaults}
    return [Flag(name, str, default, "", refusal=BY_STATE) for name, default in flags.items()]
