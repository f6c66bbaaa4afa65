"""The loops of training: counting words, merging pairs and estimating Unigram models."""
