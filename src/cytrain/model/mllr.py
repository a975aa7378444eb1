"""Applying stored MLLR transforms to a model's means."""

from __future__ import annotations

from array import array

from cytrain.errors import InputError
from cytrain.formats.gaussians import Gaussians, GaussianShape
from cytrain.formats.maps import IndexMap, read_map
from cytrain.formats.mllr import Transforms, read_mllr
from cytrain.model.parameters import transform_means

ONE_CLASS = ".1cls."


def codebook_classes(name: str, codebooks: int) -> IndexMap:
    """Map codebooks to MLLR classes: all to one, or as a file says."""
    if name == ONE_CLASS:
        return IndexMap(array("i", [0]) * codebooks, 1)
    classes = read_map(name, "codebook-to-class map")
    if len(classes.targets) != codebooks:
        raise InputError(f"{name} maps {len(classes.targets)} codebooks; the model has {codebooks}")
    return classes


def load_transforms(
    transform_path: str, class_map: str, shape: GaussianShape
) -> tuple[Transforms, IndexMap]:
    """Read transforms and their classes, and check that they fit a model."""
    transforms = read_mllr(transform_path)
    classes = codebook_classes(class_map, shape.codebooks)
    if classes.target_count > len(transforms):
        raise InputError(
            f"{class_map} has {classes.target_count} classes; {transform_path} has {len(transforms)}"
        )
    for streams in transforms:
        lengths = tuple(len(transform.bias) for transform in streams)
        if lengths != shape.stream_lengths:
            raise InputError(
                f"{transform_path} is for streams of length {lengths}; the model's are "
                f"{shape.stream_lengths}"
            )
    return transforms, classes


def adapt_means(means: Gaussians, transform_path: str, class_map: str) -> Gaussians:
    transforms, classes = load_transforms(transform_path, class_map, means.shape)
    return transform_means(means, transforms, classes.targets)
