"""Recognition with PocketSphinx, and its word error."""
