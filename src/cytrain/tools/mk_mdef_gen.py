"""mk_mdef_gen: model definitions from a phone list, a dictionary and transcripts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator

from cytrain.errors import InputError
from cytrain.formats.files import encode_text
from cytrain.formats.mdef import POSITIONS, encode_mdef, read_mdef
from cytrain.formats.phone_list import encode_phone_counts, read_phone_list
from cytrain.formats.transcripts import read_transcripts
from cytrain.graph.builder import GraphBuilder, GraphSettings
from cytrain.limits import MAX_STATES_PER_PHONE
from cytrain.model.definition import ModelDefinition, PhoneSet
from cytrain.model.lexicon import Lexicon
from cytrain.tools import shared_flags as shared
from cytrain.tools.flags import Flag, Options, boolean, choice, integer
from cytrain.tools.model_files import write_outputs
from cytrain.tools.multipron_flags import OPTIONAL_PAUSES, require_multipron
from cytrain.tools.program import Program, info, warn
from cytrain.tools.reports import report_words
from cytrain.training import inventory
from cytrain.training.inventory import Occurrences
from cytrain.training.triphones import pack, sorted_contexts

FLAGS = (
    Flag("phnlstfn", str, None, "The phone list"),
    Flag("inCImdef", str, None, "Instead, a model definition to take the phones from"),
    Flag("triphnlstfn", str, None, "Instead, a list of the phones and of the triphones to allow"),
    Flag("inCDmdef", str, None, "Instead, a model definition to take both from"),
    *shared.DICTIONARIES,
    Flag("lsnfn", str, None, "The transcripts"),
    Flag("n_state_pm", integer(1, MAX_STATES_PER_PHONE), "3", "Emitting states in a phone"),
    Flag("ocimdef", str, None, "The definition to write of the phones alone"),
    Flag("oalltphnmdef", str, None, "The one to write of all triphones that the dictionary allows"),
    Flag("ountiedmdef", str, None, "The one to write of the triphones to train"),
    Flag(
        "ocountfn", str, None, "The table to write of the phones and triphones in the transcripts"
    ),
    Flag("minocc", integer(), "1", "How often a triphone must occur to be trained"),
    Flag("maxtriphones", integer(), "100000", "Raise -minocc until no more than these remain"),
    Flag("ignorewpos", boolean, "no", "Take every triphone as word-internal"),
    Flag(
        "inventory",
        choice(inventory.INVENTORIES),
        None,
        "The triphones to train: linear, transcript-reachable (the default with -multipron yes) or "
        "all-triphone",
    ),
    shared.MULTIPRON,
    OPTIONAL_PAUSES,
    shared.PARITY,
)

_OUTPUTS = ("ocimdef", "oalltphnmdef", "ountiedmdef", "ocountfn")
_SOURCES = ("inCDmdef", "inCImdef", "triphnlstfn", "phnlstfn")  # The first given has the phones.
# The flags that only some outputs use.
_USED_BY = {
    "lsnfn": ("ountiedmdef", "ocountfn"),
    "inventory": ("ountiedmdef", "ocountfn"),
    "optional_pauses": ("ountiedmdef", "ocountfn"),
    "minocc": ("ountiedmdef",),
    "maxtriphones": ("ountiedmdef",),
}


class _Job:
    def __init__(self, options: Options) -> None:
        self.options = options
        multipron, parity, pauses = (
            options["multipron"],
            options["parity"],
            options["optional_pauses"],
        )
        require_multipron(options, ["optional_pauses"], multipron, parity)
        self.settings = GraphSettings(multipron, parity, optional_pauses=pauses)
        self.inventory = inventory.choose_inventory(options["inventory"], self.settings)
        if pauses and self.inventory == inventory.LINEAR:
            raise InputError("-optional_pauses cannot add to -inventory linear")
        self.phones, self.listed = _read_phones(options)
        self._lexicon: Lexicon | None = None

    def lexicon(self) -> Lexicon:
        self._lexicon = self._lexicon or shared.read_lexicon(self.options, self.phones)
        return self._lexicon

    def mdef(self, triphones: Collection[int]) -> bytes:
        if self.options["ignorewpos"]:
            triphones = set(map(inventory.without_position, triphones))
        info(f"{len(self.phones.names)} phones and {len(triphones)} triphones")
        mdef = inventory.untied_mdef(self.phones, triphones, self.options["n_state_pm"])
        return encode_mdef(mdef, generated=True)

    def allowed(self) -> Collection[int]:
        if self.listed is not None:
            return self.listed
        return inventory.dictionary_triphones(self.lexicon(), self.settings.parity)

    def count(self) -> Occurrences:
        self.options.require("lsnfn")
        multipron = self.settings.multipron and self.inventory != inventory.LINEAR
        builder = GraphBuilder(self.lexicon(), self.settings._replace(multipron=multipron))
        transcripts = read_transcripts(self.options["lsnfn"])
        report_words(self.lexicon(), builder.missing_words(text.words for text in transcripts))
        found = inventory.count_transcripts((text.words for text in transcripts), builder)
        if not found.triphones:
            raise InputError(f"{self.options['lsnfn']}: its words give no triphones")
        counts: Counter[int] = Counter()
        merges = self.options["ignorewpos"]
        for triphone, count in found.triphones.items():
            counts[inventory.without_position(triphone) if merges else triphone] += count
        kept = {t: n for t, n in counts.items() if self.listed is None or t in self.listed}
        if len(kept) < len(counts):
            warn(
                f"{len(counts) - len(kept)} triphones of the transcripts are not in the given list"
            )
        return found._replace(triphones=kept)

    def trained(self, found: Occurrences) -> Collection[int]:
        least, most = self.options["minocc"], self.options["maxtriphones"]
        threshold = found.threshold(least, most)
        if threshold > least:
            warn(f"-maxtriphones {most} leaves out the triphones seen fewer than {threshold} times")
        return found.at_least(threshold) if threshold else {*self.allowed(), *found.triphones}

    def rows(self, found: Occurrences) -> Iterator[tuple[list[str], int]]:
        names = self.phones.names
        for name in sorted(names, key=encode_text):
            if count := found.phones[self.phones.ids[name]]:
                yield [name], count
        contexts = sorted_contexts(found.triphones, names)
        for start in range(0, len(contexts), 4):
            *phones, position = fields = contexts[start : start + 4]
            yield [*(names[p] for p in phones), POSITIONS[position]], found.triphones[pack(*fields)]


def run(options: Options) -> None:
    if not any(options[flag] for flag in _OUTPUTS):
        raise InputError(f"there is nothing to write; give one of -{', -'.join(_OUTPUTS)}")
    for flag, users in _USED_BY.items():
        if not any(options[user] for user in users):
            shared.warn_if_given(options, [flag], f"without -{' or -'.join(users)}")
    job = _Job(options)
    every = job.inventory == inventory.EVERY
    if every and (job.listed is not None or any(map(options.given, ("minocc", "maxtriphones")))):
        raise InputError("-inventory all-triphone takes no -minocc, -maxtriphones or triphone list")

    outputs = {}
    if options["ocimdef"]:
        outputs["ocimdef"] = job.mdef(())
    if options["oalltphnmdef"]:
        outputs["oalltphnmdef"] = job.mdef(job.allowed())
    if options["ountiedmdef"] and every:
        outputs["ountiedmdef"] = job.mdef(inventory.every_triphone(job.phones))
    if options["ocountfn"] or (options["ountiedmdef"] and not every):
        found = job.count()
        if options["ocountfn"]:
            outputs["ocountfn"] = encode_phone_counts(job.rows(found))
        if options["ountiedmdef"] and not every:
            outputs["ountiedmdef"] = job.mdef(job.trained(found))
    write_outputs(options, outputs)


def _choose_sources(options: Options) -> tuple[str, str | None]:
    """Return the flag that gives the phones, and that of the list to read triphones from, if any."""
    given = [flag for flag in _SOURCES if options[flag]]
    if not given:
        raise InputError(f"give the phones with one of -{', -'.join(reversed(_SOURCES))}")
    source = given[0]
    lists = [flag for flag in given if flag in ("triphnlstfn", "phnlstfn")]
    list_flag = lists[0] if lists and source != "inCDmdef" else None
    for flag in given[1:]:
        if flag != list_flag or flag == "phnlstfn":  # -triphnlstfn serves beside -inCImdef.
            warn(f"-{flag} is overridden by -{source}")
    return source, list_flag


def _read_phones(options: Options) -> tuple[PhoneSet, set[int] | None]:
    """Return the phones, and the triphones to allow if the dictionary is not to decide those."""
    source, list_flag = _choose_sources(options)
    list_path, parity = options[list_flag or source], options["parity"]
    if source.endswith("mdef"):
        definition = ModelDefinition(read_mdef(options[source]))
        names, contexts = definition.mdef.phones, definition.mdef.contexts
        fillers = [name for phone, name in enumerate(names) if definition.phones.is_filler(phone)]
        phones = inventory.ordered_phone_set(names, fillers, parity)
        if source == "inCDmdef":
            starts = range(4 * len(names), len(contexts), 4)
            return phones, {pack(*contexts[start : start + 4]) for start in starts}
        listed = read_phone_list(list_path).triphones if list_flag else []
    else:
        names, listed = read_phone_list(options[source])
        phones = inventory.phone_set(names, parity)

    # Asked for -ocimdef as well, SphinxTrain reads no dictionary and uses whatever is listed.
    if options["triphnlstfn"] or (listed and options["ocimdef"] and not options["dictfn"]):
        return phones, _listed_triphones(listed, phones, list_path)
    if parity and options["ocimdef"] and not (options["ountiedmdef"] or options["ocountfn"]):
        if options["oalltphnmdef"] and options["dictfn"]:
            warn(
                "As in SphinxTrain, -ocimdef keeps the dictionary's triphones out of -oalltphnmdef"
            )
        return phones, _listed_triphones(listed, phones, list_path)
    if listed:
        warn(f"{options['phnlstfn']}: its triphones are used only if it is given as -triphnlstfn")
    return phones, None


def _listed_triphones(listed: list[list[str]], phones: PhoneSet, path: str) -> set[int]:
    triphones, skipped = set(), 0
    for *names, position in listed:
        if any(name[0] == "+" or phones.ids.get(name) == phones.silence for name in names[1:]):
            skipped += 1
        elif unknown := [name for name in names if name not in phones.ids]:
            raise InputError(f"{path}: a triphone has {unknown[0]}, which is not among the phones")
        else:
            phone, left, right = (phones.ids[name] for name in names)
            triphones.add(pack(phone, left, right, POSITIONS.index(position)))
    if skipped:
        warn(f"{path}: {skipped} triphones beside silence or a filler are left out")
    return triphones


PROGRAM = Program(
    "Write model definitions: of the phones, of the triphones to train, or of all possible ones.",
    """
mk_mdef_gen -phnlstfn etc/an4.phone -dictfn etc/an4.dic -fdictfn etc/an4.filler \\
            -lsnfn etc/an4_train.transcription -ountiedmdef an4.untied.mdef
""",
    FLAGS,
    run,
)
