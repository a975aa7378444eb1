"""The variables of a new sphinx_train.cfg, without Perl, so that each default is written once.

This reads our own template alone: its assignments, and its `if` blocks on one variable's text. A
test compares the result with Perl's.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from cytrain.formats.files import decode_text
from cytrain.recipe.config import CONFIG_FILE
from cytrain.recipe.setup import filled_templates

_ASSIGNMENT = re.compile(r" *\$(\w+) = ([^;]*);")
_BRANCH = re.compile(r"(if|\} elsif|\} else) (?:\(\$(\w+) (eq|ne) '(.*)'\) )?\{")
_SUBSTITUTION = re.compile(r"\\x(..)|\\(.)|\$\{(\w+)\}|\$(\w+)")


def template_variables(folder: str, name: str, chosen: Mapping[str, str]) -> dict[str, str]:
    """`chosen` values replace the template's own, and so reach the variables derived from them."""
    path = f"{os.path.abspath(folder)}/{CONFIG_FILE}"
    variables = dict(chosen)

    applies, has_branched = True, False
    for line in decode_text(filled_templates(folder, name, {})[path], path).split("\n"):
        if branch := _BRANCH.fullmatch(line):
            keyword, variable, operator, text = branch.groups()
            has_branched &= keyword != "if"
            holds = not variable or (variables[variable] == text) == (operator == "eq")
            applies = holds and not has_branched
            has_branched |= applies
        elif line == "}":
            applies = True
        elif applies and (assignment := _ASSIGNMENT.match(line)) and assignment[1] not in chosen:
            variables[assignment[1]] = _evaluate(assignment[2], variables)
    return variables


def _evaluate(value: str, variables: Mapping[str, str]) -> str:
    def substitute(found: re.Match[str]) -> str:
        code, escaped, braced, bare = found.groups()
        return chr(int(code, 16)) if code else escaped or variables[braced or bare]

    if value.startswith("'"):
        return value[1:-1]
    if value.startswith(('"', "$")):
        return _SUBSTITUTION.sub(substitute, value.removeprefix('"').removesuffix('"'))
    return f"{float(value):.15g}"  # As Perl prints a number.
