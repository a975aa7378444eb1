"""cytrain: a fast drop-in replacement for CMU SphinxTrain. docs/python.md shows these names."""

__version__ = "0.1.0"

# Every program imports this module, so each name is loaded only when it is asked for.
# Type checkers read the same list in __init__.pyi.
_MODULES = {
    "AcousticModel": "model.acoustic",
    "AdaptSettings": "adaptation.job",
    "Gaussians": "formats.gaussians",
    "GraphSettings": "graph.builder",
    "InputError": "errors",
    "Observer": "recipe.observer",
    "PassSettings": "training.accumulate",
    "Table": "formats.tables",
    "TrainSettings": "recipe.settings",
    "adapt": "adaptation.job",
    "align": "alignment.batch",
    "find_corpus": "alignment.discovery",
    "format_graphviz": "formats.graphviz",
    "load_config": "recipe.config",
    "reestimate": "adaptation.reestimation",
    "sentence_graph": "graph.sentence",
    "train": "recipe.job",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
