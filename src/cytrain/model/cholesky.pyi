"""Everything here is for other compiled modules; see cholesky.pxd."""
