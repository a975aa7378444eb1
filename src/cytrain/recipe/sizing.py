"""Settings that suit a corpus, as variables of sphinx_train.cfg with their values in Perl."""

from __future__ import annotations

from collections.abc import Mapping

from cytrain.errors import InputError

# Sampling rate, mel filters, and their lower and upper edges; the widest band first.
_FRONT_ENDS = ((16000, 25, 130, 6800), (8000, 15, 200, 3500))
FEWEST_HOURS_FOR_CONTEXTS = 0.5
_FRAMES_AN_HOUR = 100 * 3600
_STATES_A_PHONE = 3
_MOST_SENONES = 8000
_FRAMES_A_GAUSSIAN = 75
# From so many hours, at most so many Gaussians: each doubling slows the decoder.
_MOST_GAUSSIANS = ((80, 32), (25, 16), (0, 8))


def front_end_for(rate: float) -> dict[str, str]:
    """Choose the widest band that audio of this sampling rate fills."""
    for model_rate, filters, lower, upper in _FRONT_ENDS:
        if rate >= 2 * upper:
            return {
                "CFG_WAVFILE_SRATE": f"{model_rate:.1f}",
                "CFG_NUM_FILT": str(filters),
                "CFG_LO_FILT": str(lower),
                "CFG_HI_FILT": str(upper),
            }
    raise InputError(f"its rate of {rate:g} Hz is too low for speech, which needs {2 * upper} Hz")


def lowest_rate(rates: Mapping[str, float]) -> tuple[float, list[str]]:
    """Give the rate that decides the front end, from each recording's by path, and any warning."""
    path, lowest = min(rates.items(), key=lambda each: each[1])
    try:
        if front_end_for(lowest) == front_end_for(max(rates.values())):
            return lowest, []
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    narrow = sum(rate == lowest for rate in rates.values())
    return lowest, [
        f"WARNING: The model is for telephone speech, because of {narrow} of the {len(rates)} "
        f"recordings, at {lowest:g} Hz, such as {path}"
    ]


def senones_for(hours: float, phones: int) -> int:
    """About 300 for an hour, 1,300 for ten and 6,000 for a hundred; never fewer than the trees."""
    return max(min(int(round(300 * hours**0.65, -1)), _MOST_SENONES), phones * _STATES_A_PHONE)


def gaussians_for(hours: float, senones: int) -> int:
    """Give the largest power of two that leaves each Gaussian enough frames."""
    affordable = int(hours * _FRAMES_AN_HOUR / senones / _FRAMES_A_GAUSSIAN)
    most = next(most for least_hours, most in _MOST_GAUSSIANS if hours >= least_hours)
    return min(1 << max(affordable.bit_length() - 1, 0), most)


def model_size_for(hours: float, phones: int) -> dict[str, str]:
    """With too little speech for triphones, grow the context-independent model's mixtures."""
    if hours < FEWEST_HOURS_FOR_CONTEXTS:
        senones = phones * _STATES_A_PHONE
        kind = {"CFG_CD_TRAIN": "'no'", "CFG_CI_MGAU": "'yes'"}
    else:
        senones = senones_for(hours, phones)
        kind = {"CFG_N_TIED_STATES": str(senones)}
    return kind | {"CFG_FINAL_NUM_DENSITIES": str(gaussians_for(hours, senones))}
