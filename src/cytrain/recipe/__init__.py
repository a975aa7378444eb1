"""The sphinx_train.cfg workflow: configuration, verification and the stages of training."""
