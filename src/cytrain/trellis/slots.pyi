"""Everything here is for other compiled modules; see slots.pxd."""
