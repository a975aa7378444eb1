"""Sizes beyond which input is refused. Each is far above real use."""

MAX_FRAMES = 2_000_000  # Five and a half hours in one utterance.
MAX_SAMPLES = 1_000_000_000  # In one audio file that needs decoding, over all channels.
MAX_WORDS = 100_000  # In one transcript.
MAX_VARIANTS = 256  # Of one word.
MAX_GRAPH_ARCS = 10_000_000  # Between the phones of one utterance, after contexts are split.
MAX_PATH_STEPS = 10_000_000  # Frames, summed over the distinct paths alive in one forced alignment.
MAX_PHONES = 1_000
MAX_STATES_PER_PHONE = 32
MAX_FEATURE_LENGTH = 4_096
MAX_THREADS = 1_024
MAX_TRIPHONES = 10_000_000  # In a model definition that we make.
MAX_PARAMETERS = 2**31 - 1  # In one model file, whose header counts them in 32 bits.
