"""The tokens that a spec's template and padding refer to by id."""

from collections.abc import Callable

from msgspec.structs import replace

from ctok.spec import Spec
from ctok.spec import post_processors as post


def named_tokens(spec: Spec) -> list[str]:
    """Return the tokens whose ids the template and the padding need."""
    names: list[str] = []

    def note(token: str) -> int:
        names.append(token)
        return 0

    renumbered(spec, note)
    return names


def renumbered(spec: Spec, id_of: Callable[[str], int]) -> Spec:
    """Give new ids to the tokens in the template and the padding."""
    padding = spec.padding and replace(spec.padding, pad_id=id_of(spec.padding.pad_token))
    processor = spec.post_processor and _renumbered_processor(spec.post_processor, id_of)
    return replace(spec, post_processor=processor, padding=padding)


def _renumbered_processor(
    part: post.PostProcessor, id_of: Callable[[str], int]
) -> post.PostProcessor:
    def renumber(item: post.Slot | post.SpecialToken) -> post.Slot | post.SpecialToken:
        if isinstance(item, post.Slot):
            return item
        return replace(item, ids=tuple(map(id_of, item.tokens)))

    match part:
        case post.Sequence(parts):
            return post.Sequence(tuple(_renumbered_processor(item, id_of) for item in parts))
        case post.BertProcessing((sep, _), (cls, _)) | post.RobertaProcessing((sep, _), (cls, _)):
            return replace(part, cls=(cls, id_of(cls)), sep=(sep, id_of(sep)))
        case post.TemplateProcessing(single, pair):
            return replace(
                part, single=tuple(map(renumber, single)), pair=tuple(map(renumber, pair))
            )
    return part
