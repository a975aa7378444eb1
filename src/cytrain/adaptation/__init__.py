"""Fitting a trained model to a speaker or a channel, from little speech."""
