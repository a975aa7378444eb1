"""One module per file format, reader beside writer. Writers return bytes; `files` stores them."""
