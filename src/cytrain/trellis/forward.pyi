"""Everything here is for other compiled modules; see forward.pxd."""
