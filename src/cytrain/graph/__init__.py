"""Utterance graphs: words -> phone graph -> triphone graph -> state graph."""
