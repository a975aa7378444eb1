"""Decision trees, which tie the states of triphones into senones.

discover  finds questions by clustering the phones of a context-independent model
build     grows a tree for each state of each phone, from an untied model
prune     cuts all trees back together, to the number of leaves wanted
tie       gives every triphone the senones of the leaves that it reaches
"""
