"""cytrain: a fast drop-in replacement for CMU SphinxTrain."""

__version__ = "0.1.0"
