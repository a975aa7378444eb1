"""A project from a folder of recordings and a dictionary. `builder` puts the steps together."""
