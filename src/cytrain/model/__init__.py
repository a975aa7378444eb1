"""What is trained: phones, their models, pronunciations, parameters and statistics.

The index spaces, used under these names everywhere:

phone     a context-independent (CI) phone of the phone set
unit      a row of the model definition: first the phones themselves, then the triphones
senone    a tied emitting state, which owns one row of mixture weights per stream
codebook  a set of Gaussians per stream; one senone or many use it
density   one Gaussian of a codebook
matrix    a transition matrix
node      a phone of an utterance's graph
state     an HMM state of an utterance's graph; each node ends in one that emits nothing
"""
