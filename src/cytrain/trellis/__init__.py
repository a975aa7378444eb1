"""Scoring frames against states, and summing or searching the paths through them."""
