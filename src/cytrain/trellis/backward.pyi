"""Everything here is for other compiled modules; see backward.pxd."""
