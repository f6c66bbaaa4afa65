"""Reduces any post-processor to one template, and a rule for trimming offsets."""

from typing import NamedTuple

from ctok.spec import post_processors as spec
from ctok.spec.part import parts_of
from ctok.spec.post_processors import Slot, SpecialToken

Items = tuple[Slot | SpecialToken, ...]


class Template(NamedTuple):
    single: Items
    pair: Items
    # One for each processor that trims spaces from offsets: whether it spares a prefix space.
    trims: tuple[bool, ...]

    def around_single(self) -> tuple[list[int], list[int]]:
        """Return the ids before and after a single text."""
        at = next(i for i, item in enumerate(self.single) if isinstance(item, Slot))
        return fixed_ids(self.single[:at]), fixed_ids(self.single[at:])


def fixed_ids(items: Items) -> list[int]:
    return [token_id for item in items if isinstance(item, SpecialToken) for token_id in item.ids]


def compile_template(processor: spec.PostProcessor | None) -> Template:
    parts = parts_of(processor)
    templates = [template for part in parts if (template := _template_of(part))]
    if len(templates) > 1:
        raise ValueError("the post-processor has several templates; join them into one")
    template = templates[0] if templates else spec.TemplateProcessing()
    if [item.sequence for item in template.single if isinstance(item, Slot)] != ["A"]:
        raise ValueError("the post-processor's single template must hold sequence A exactly once")
    trims = tuple(
        part.add_prefix_space
        for part in parts
        if isinstance(part, spec.ByteLevel | spec.RobertaProcessing) and part.trim_offsets
    )
    return Template(template.single, template.pair, trims)


def _template_of(part: spec.PostProcessor) -> spec.TemplateProcessing | None:
    match part:
        case spec.TemplateProcessing():
            return part
        case spec.BertProcessing(sep, cls):
            single = (_special(*cls), Slot("A"), _special(*sep))
            return spec.TemplateProcessing(single, (*single, Slot("B", 1), _special(*sep, 1)))
        case spec.RobertaProcessing(sep, cls):
            end = _special(*sep)
            single = (_special(*cls), Slot("A"), end)
            return spec.TemplateProcessing(single, (*single, end, Slot("B"), end))
        case spec.ByteLevel():
            return None
    raise TypeError(f"{part!r} is not one of the post-processors in ctok.post_processors")


def _special(token: str, token_id: int, type_id: int = 0) -> SpecialToken:
    return SpecialToken(token, (token_id,), (token,), type_id)
