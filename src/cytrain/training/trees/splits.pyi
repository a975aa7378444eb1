"""Used only from compiled modules."""
