"""Forced alignment and its outputs."""
