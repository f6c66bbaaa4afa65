"""The steps that turn raw text into words: added tokens, normalization and splitting."""
