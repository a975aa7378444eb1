"""From audio to cepstra, and from cepstra to the vectors that a model scores."""
