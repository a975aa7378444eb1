"""Everything here is for other compiled modules; see blocks.pxd."""
