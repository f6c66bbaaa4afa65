"""Small decoders, and ways to build and run others."""

from ctok.compile.decoder import compile_decoder
from ctok.spec import Spec, decoders, models
from ctok.spec.part import BYTE_ALPHABET

BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
LLAMA = decoders.Sequence(
    [
        decoders.Replace("▁", " "),
        decoders.ByteFallback(),
        decoders.Fuse(),
        decoders.Strip(" ", 1, 0),
    ]
)


def compiled(spec):
    added = {token.id: token.content for token in spec.added_tokens}
    return compile_decoder(spec, spec.model.vocabulary.extended(added))


def decoder_of(part, tokens, added=(), normalizer=None):
    model = models.WordLevel(tokens)
    return compiled(Spec(model, normalizer, decoder=part, added_tokens=tuple(added)))


def streamed(decoder, ids, prompt=(), skip=False):
    stream = decoder.stream(prompt, skip)
    return [*map(stream.step, ids), stream.flush()]


def assert_decodes(decoder, ids, text, skip=False):
    assert decoder.decode(ids, skip) == text
    assert "".join(streamed(decoder, ids, skip=skip)) == text


BYTE_LEVEL = decoder_of(decoders.ByteLevel(), list(BYTE_ALPHABET))
FALLBACK = decoder_of(LLAMA, [*BYTE_TOKENS, "▁a", "x", "▁"])
