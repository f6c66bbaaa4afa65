"""Pipelines of several splits, where most chunks go straight to the model."""

import itertools

import pytest
import tokenizers

import ctok
from ctok import Regex, models
from ctok import pre_tokenizers as splits
from ctok_core.stages.chain import Chain
from ctok_core.stages.split import Split
from random_pipelines import BEHAVIORS

CHARACTERS = "ab1 .中😀<"
TEXTS = [
    "".join(chars) for size in range(1, 5) for chars in itertools.product(CHARACTERS, repeat=size)
]
WORDS = models.WordLevel(["<unk>", *TEXTS])  # so that each id spells one piece


def splitting_by(*parts, normalizer=None):
    return ctok.Tokenizer(WORDS, normalizer, splits.Sequence(parts))


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("behavior", BEHAVIORS)
@pytest.mark.parametrize("pattern", [r"\p{L}+", r"ab|\.", r"(?<=a)b+| ?中+$", r"\S+(?=\.)|😀"])
def test_pieces_and_offsets_equal_tokenizers(pattern, behavior, invert, tmp_path):
    split = splits.Split(Regex(pattern), behavior, invert)
    tok = splitting_by(splits.Digits(), split).with_tokens(["<a", "b😀"][: 1 + invert])
    assert tok._driver.pipeline.bypass is not None
    tok.save(tmp_path / "tokenizer.json")
    wanted = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode_batch(TEXTS)
    assert tok.encode_batch(TEXTS).tolist() == [encoding.ids for encoding in wanted]
    text = "1".join(TEXTS)
    ours = tok.align(text)
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(text)
    assert (ours.offsets, ours.word_ids) == (theirs.offsets, theirs.word_ids)


def test_only_chunks_that_stay_whole_take_the_bypass():
    words = splits.Split(Regex(r" ?\p{L}+|\s"), "Isolated")
    bypass = splitting_by(splits.Digits(), words).with_tokens(["<a"])._driver.pipeline.bypass
    whole, others = [" ab", "中中", "11", "..", " "], ["a1", "a.", "a b", "<", "😀", "  "]
    left_over = Chain([Split(bypass, "Removed")]).rewrite
    assert [text for text in whole + others if not left_over(text)] == whole


def test_there_is_no_bypass_around_a_stage_that_rewrites():
    tok = splitting_by(
        splits.Digits(), splits.Whitespace(), normalizer=ctok.normalizers.Lowercase()
    )
    assert tok.tokenize("AB") == ["ab"]
    assert tok._driver.pipeline.bypass is None


def test_splits_with_too_many_joint_states_do_without_a_bypass():
    cycles = (splits.Split(Regex(f"(?:a{{{size}}})+"), "Isolated") for size in (7, 11, 13, 17))
    tok = splitting_by(*cycles)
    assert tok._driver.pipeline.bypass is None
    assert tok.tokenize("aaa") == ["aaa"]
