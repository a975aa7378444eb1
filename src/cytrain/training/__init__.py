"""Collecting statistics from a corpus, and making models of them."""
