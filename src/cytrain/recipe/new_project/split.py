"""Which recordings are held out for testing."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Mapping, Set
from typing import NamedTuple

from cytrain.errors import InputError
from cytrain.formats.files import encode_text

_TEST_SHARE = 0.1
_ENOUGH_TO_TEST = 1000
_LARGEST_TEST_SHARE = 0.25
_FEWEST_FOLDERS = 5


class Split(NamedTuple):
    test: set[str]
    by_folder: bool


def hold_out(phones: Mapping[str, Set[str]], seed: int) -> Split:
    """`phones` has those of each recording, by its path. Training keeps an example of every phone.

    Folders are often speakers, and only new speakers give an honest word error. So if there are
    enough folders, whole ones are held out.
    """
    folders: dict[str, list[str]] = {}
    for path in phones:
        folders.setdefault(os.path.dirname(path), []).append(path)
    if len(folders) >= _FEWEST_FOLDERS and (test := _draw(folders, phones, seed)):
        return Split(test, by_folder=True)
    if test := _draw({path: [path] for path in phones}, phones, seed):
        return Split(test, by_folder=False)
    raise InputError(
        f"of the usable recordings ({len(phones)}), none can be spared for testing; add more"
    )


def _draw(groups: Mapping[str, list[str]], phones: Mapping[str, Set[str]], seed: int) -> set[str]:
    wanted = min(_TEST_SHARE * len(phones), _ENOUGH_TO_TEST)
    most = max(_LARGEST_TEST_SHARE * len(phones), 1)
    in_training = Counter(phone for own in phones.values() for phone in own)
    test: set[str] = set()
    # Unlike a shuffle, hashes keep their order when recordings are added, and on any Python.
    for name in sorted(
        groups, key=lambda name: hashlib.sha256(encode_text(f"{seed} {name}")).digest()
    ):
        if len(test) >= wanted:
            break
        own = Counter(phone for path in groups[name] for phone in phones[path])
        takes_a_phone = any(times == in_training[phone] for phone, times in own.items())
        if not takes_a_phone and len(test) + len(groups[name]) <= most:
            test.update(groups[name])
            in_training -= own
    return test
