"""What the trellis asks of those it works with. It knows nothing of Gaussians."""


cdef class Scorer:
    """Scores the frames of one utterance against the states of its graph."""

    cdef int prepare(self) except -1 nogil:
        """Do the work on a new utterance that does not need the interpreter."""
        return 0

    cdef int score(
        self, Sweep sweep, int frame, const int* states, int count, double* emissions
    ) except -1 nogil:
        """Write each state's likelihood, divided by the exponentials of the frame's `log_scales`.

        The forward sweep chooses those, `scales_per_frame` for each frame.
        """
        raise NotImplementedError


cdef class Collector:
    """Receives posteriors, from the last frame to the first."""

    cdef int add(self, int state, double weight, double emission, double posterior) except -1 nogil:
        """Count one way into a state that was just scored. `posterior` is weight x emission."""
        raise NotImplementedError

    cdef int end_frame(self, int frame) except -1 nogil:
        raise NotImplementedError
