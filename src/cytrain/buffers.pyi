"""Everything here is for other compiled modules; see buffers.pxd."""
