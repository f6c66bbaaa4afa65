"""Whole corpora: files are read in blocks, which are packed, counted or trained on."""
