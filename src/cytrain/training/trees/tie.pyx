"""Gives each state of each triphone the senone of the leaf that it reaches."""

from array import array

from cytrain.errors import InputError
from cytrain.formats.trees import ALL_PHONES, TreeName, parse_question, tree_names
from cytrain.training.trees.questions import QuestionTable

# Trees are compiled to one flat program. Each step has a question, where to go on yes, and where on
# no. A target of ~senone is a leaf.
cdef enum:
    STEP_SIZE = 3


def check_questions(trees, questions):
    """Refuse trees that ask a malformed question, or one that is not among these."""
    known = {question.name for question in questions}
    for name, tree in trees.items():
        for text in set(tree.questions) - {""}:
            try:
                steps = [step for path in parse_question(text) for step in path]
            except ValueError:
                raise InputError(f"the tree {name.file} has the malformed question {text}") from None
            for step in steps:
                if step.name not in known:
                    raise InputError(
                        f"the tree {name.file} asks {step.name}, which the questions lack; give "
                        "the questions that the trees were built with"
                    )


def tie_states(mdef, trees, questions, all_phones=False):
    """Return the Mdef with its triphones tied. Leaves are numbered after the CI senones."""
    check_questions(trees, questions)
    rows, program, entries = {}, array("i", [0]) * STEP_SIZE, {}
    senone_count = mdef.ci_senone_count
    for name in tree_names(mdef, all_phones):
        entries[name] = compile_tree(trees[name], senone_count, rows, program)
        senone_count += trees[name].leaves
    by_name = {question.name: question for question in questions}
    table = QuestionTable.of([(by_name[name], context) for name, context in rows], mdef.phones)

    cdef Py_ssize_t unit, state, states = mdef.states, phones = len(mdef.phones)
    if max(mdef.senones[:phones * states]) >= mdef.ci_senone_count:
        raise InputError("the model definition's phones use senones beyond its n_tied_ci_state")
    # Nothing leads to step 0, so it marks the phones that have no tree.
    cdef const int[::1] starts = array("i", [
        entries.get(TreeName(ALL_PHONES if all_phones else phone, state), 0)
        for phone in mdef.phones for state in range(states)
    ])
    tied = mdef._replace(senones=mdef.senones[:], senone_count=senone_count)
    cdef const int[::1] contexts = mdef.contexts, steps = program, columns = table.columns
    cdef const unsigned char[::1] accepted = table.accepted
    cdef int[::1] senones = tied.senones
    cdef int at, row, values = table.values
    for unit in range(phones, len(mdef.matrices)):
        for state in range(states):
            at = starts[contexts[4 * unit] * states + state]
            if at == 0:
                raise InputError(
                    f"the filler {mdef.phones[contexts[4 * unit]]} has triphones, but no tree"
                )
            while at > 0:
                row = steps[at]
                at = steps[at + 2 - accepted[row * values + contexts[4 * unit + columns[row]]]]
            senones[unit * states + state] = ~at
    return tied


cdef int compile_tree(tree, int first_senone, dict rows, program) except? 0:
    """Append a tree to the program, last step first, and return where it starts."""
    cdef int node, senone = first_senone + tree.leaves
    starts = [0] * len(tree.no)
    for node in reversed(range(len(starts))):
        if not tree.no[node]:
            senone -= 1
            starts[node] = ~senone
            continue
        on_failure = starts[tree.no[node]]
        for path in reversed(parse_question(tree.questions[node])):
            on_success = starts[node + 1]
            for name, context, negated in reversed(path):
                targets = (on_failure, on_success) if negated else (on_success, on_failure)
                on_success = len(program)
                program.extend((rows.setdefault((name, context), len(rows)), *targets))
            on_failure = on_success
        starts[node] = on_failure
    return starts[0]
