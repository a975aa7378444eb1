"""The ways in which Sphinx's flags and files say yes and no, in lower case."""

TRUTHS = dict.fromkeys(("y", "yes", "t", "true", "1"), True)
TRUTHS |= dict.fromkeys(("n", "no", "f", "false", "0"), False)
