from cytrain.adaptation.job import AdaptSettings as AdaptSettings
from cytrain.adaptation.job import adapt as adapt
from cytrain.adaptation.reestimation import reestimate as reestimate
from cytrain.alignment.batch import align as align
from cytrain.alignment.discovery import find_corpus as find_corpus
from cytrain.errors import InputError as InputError
from cytrain.formats.gaussians import Gaussians as Gaussians
from cytrain.formats.graphviz import format_graphviz as format_graphviz
from cytrain.formats.tables import Table as Table
from cytrain.graph.builder import GraphSettings as GraphSettings
from cytrain.graph.sentence import sentence_graph as sentence_graph
from cytrain.model.acoustic import AcousticModel as AcousticModel
from cytrain.recipe.config import load_config as load_config
from cytrain.recipe.job import train as train
from cytrain.recipe.observer import Observer as Observer
from cytrain.recipe.settings import TrainSettings as TrainSettings
from cytrain.training.accumulate import PassSettings as PassSettings

__version__: str
