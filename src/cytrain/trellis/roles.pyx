"""What the trellis asks of those it works with. It knows nothing of Gaussians."""


cdef class Scorer:
    """Scores the frames of one utterance against the states of its graph."""

    cdef int select(self, const int* states, int count) except -1 nogil:
        """Name the states to score from now on. One list often serves for several frames."""
        raise NotImplementedError

    cdef int score(self, Sweep sweep, int frame, double* emissions) except -1 nogil:
        """Write each state's likelihood, divided by the exponentials of the frame's `log_scales`.

        The forward sweep chooses those, `scales_per_frame` for each frame.
        """
        raise NotImplementedError

    cdef object bookmark(self):
        """Return whatever the scores of later frames take from those so far."""

    cdef int return_to(self, bookmark) except -1:
        return 0


cdef class Collector:
    cdef int collect(
        self, int frame, const Way* ways, int count, const double* emissions
    ) except -1 nogil:
        """Count the frame that was just scored. Frames come from the last to the first."""
        raise NotImplementedError
