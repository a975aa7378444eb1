"""What a stage works with. All that it reads and writes goes through here, and so is recorded."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Mapping

from cytrain.executor import Executor
from cytrain.formats.file_list import Recording, read_file_list
from cytrain.formats.files import check_writable, encode_text, write_file
from cytrain.formats.transcripts import Transcript, read_transcripts
from cytrain.formats.trees import Tree, TreeName, read_trees
from cytrain.model.acoustic import AcousticModel, ModelFiles, write_model_files
from cytrain.model.definition import PhoneSet
from cytrain.model.lexicon import Lexicon
from cytrain.recipe.config import Config
from cytrain.recipe.journal import Record, fingerprint, fingerprint_of, listed
from cytrain.recipe.observer import Observer
from cytrain.recipe.project import Lists, Project
from cytrain.recipe.store import FeatureStore
from cytrain.training.corpus import Folder
from cytrain.training.listing import pair
from cytrain.training.tally import Tally

_MEGABYTE = 1 << 20

Texts = list[tuple[Recording, Transcript]]


def has_lost_most(tally: Tally) -> bool:
    return 2 * tally.utterances < tally.seen or tally.frames < sum(tally.lost_frames.values())


class Workspace:
    def __init__(self, config: Config, observer: Observer, threads: int, resume: bool) -> None:
        self.config = config
        self.project = Project(config)
        self.observer = observer
        self.threads = threads
        self.executor = Executor(threads)  # The runner puts a cluster here, if the cfg has one.
        self.resume = resume
        self.store = FeatureStore(config.integer("CFG_MEMORY_BUDGET") * _MEGABYTE)
        self.stage = ""
        self.record = Record()
        self._warned: set[str] = set()

    @property
    def parity(self) -> bool:
        return self.config.switch("CFG_PARITY")

    @property
    def state_folder(self) -> str:
        return f"{self.project.folder}/.cytrain"

    @property
    def snapshot_path(self) -> str:
        return f"{self.state_folder}/{self.project.name}.{self.stage}.pass"

    def begin(self, stage: str) -> None:
        self.stage = stage
        folder = self.project.log_folder(stage)
        if not (self.resume and os.path.exists(self.snapshot_path)):
            shutil.rmtree(folder, ignore_errors=True)
        check_writable(folder)
        self.record = Record()
        self.config.consulted = self.record.settings

    def warn(self, text: str) -> None:
        """Give a warning, unless this run has given it already."""
        if text not in self._warned:
            self._warned.add(text)
            self.observer.warn(text)

    def result(self, text: str) -> None:
        self.record.results.append(text)
        self.observer.result(text)

    def use(self, path: str) -> str:
        """Note a file as an input of the stage, whether or not it exists, and return its path."""
        if path not in self.record.outputs:
            self.record.inputs[path] = fingerprint(path)
        return path

    def use_listed(self, file_list: str, folder: Folder) -> Folder:
        self.use(listed(self.use(file_list), folder))
        return folder

    def write(
        self, contents: Mapping[str, bytes], product: bool = True, stale: Iterable[str] = ()
    ) -> None:
        """Write a set of files. If a `product` is changed or lost, the stage must be done again."""
        write_model_files(contents, stale)
        if product:
            self.record.outputs |= {path: fingerprint_of(data) for path, data in contents.items()}

    def produced(self, thing: str) -> None:
        self.record.outputs[thing] = fingerprint(thing)

    def log_path(self, name: str) -> str:
        return f"{self.project.log_folder(self.stage)}/{self.project.name}.{name}"

    def log(self, name: str, *lines: str) -> str:
        """Write the log that SphinxTrain has for a step, and return its path."""
        path = self.log_path(f"{name}.log")
        write_file(path, encode_text("".join(f"{line}\n" for line in lines)))
        return path

    def report_losses(self, tally: Tally, lost: list[str]) -> None:
        """Say what was skipped, and list it in a file."""
        if lines := tally.describe_losses():
            path = self.log("skipped", *lost)
            self.warn("\n".join([f"{lines[0]}; see {os.path.relpath(path)}", *lines[1:]]))

    def load_model(self, folder: str, mdef: str | None = None) -> AcousticModel:
        files = ModelFiles.in_folder(folder)
        files = files._replace(mdef=mdef or files.mdef)
        return AcousticModel.load(
            ModelFiles(*map(self.use, files)), self.config.text("CFG_HMM_TYPE")
        )

    def load_trees(self, folder: str, names: list[TreeName]) -> dict[TreeName, Tree]:
        for name in names:
            self.use(f"{folder}/{name.file}")
        return read_trees(folder, names)

    def lexicon(self, phones: PhoneSet, dictionary: str | None = None) -> Lexicon:
        paths = [dictionary or self.project.dictionary, self.project.filler_dictionary]
        return Lexicon(map(self.use, paths), phones)

    def texts(self, lists: Lists) -> Texts:
        recordings = list(read_file_list(self.use(lists.file_list)))
        transcripts = read_transcripts(self.use(lists.transcripts))
        return list(pair(recordings, transcripts, range(len(recordings)), lists.transcripts))
