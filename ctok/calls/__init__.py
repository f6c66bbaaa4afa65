"""What a call gives beyond ids: arrays, alignments and chunks."""
