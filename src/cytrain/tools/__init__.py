"""The executables. Each module parses flags, calls the library and reports."""
