"""Works out from a spec what the core needs to lay texts out."""

from itertools import pairwise

from ctok.compile.template import Items, Template
from ctok.spec import Padding, Spec, models
from ctok.spec.post_processors import Slot
from ctok_core.layout.caller import Frame
from ctok_core.layout.offsets import OffsetRules
from ctok_core.vocabulary import Vocabulary

PAD_TOKENS = ("[PAD]", "<pad>", "<PAD>", "<|pad|>", "<|padding|>")
_FIXED = 2


def frame_of(template: Template, mends_trims: bool = True) -> Frame:
    single, pair = _numbered(template.single), _numbered(template.pair)
    # Many files give the second text type 1, though the model takes no types. The models that do
    # take them close the first text with a separator of its own type, as BERT does.
    is_closed = any(a[0] == 0 and b[0] == _FIXED and a[2] == b[2] for a, b in pairwise(pair))
    has_types = is_closed and any(item[2] for item in pair)
    return Frame(single, pair, template.trims, has_types, mends_trims)


def _numbered(items: Items) -> list[tuple[int, int, int]]:
    numbered = []
    for item in items:
        if isinstance(item, Slot):
            numbered.append(("AB".index(item.sequence), 0, item.type_id))
        else:
            numbered += [(_FIXED, token_id, item.type_id) for token_id in item.ids]
    return numbered


def offset_rules(spec: Spec, tokens: Vocabulary) -> OffsetRules:
    stripping = [token.id or 0 for token in spec.added_tokens if token.lstrip or token.rstrip]
    return OffsetRules(tokens, stripping, isinstance(spec.model, models.SentencePiece))


def usual_padding(spec: Spec) -> Padding | None:
    """Return the file's padding, or else one with the special token that is evidently for it."""
    if spec.padding:
        return spec.padding
    for token in spec.added_tokens:
        if token.special and token.content in PAD_TOKENS:
            return Padding(token.id or 0, token.content)
    model = spec.model
    if isinstance(model, models.SentencePiece):
        pad_id = model.vocabulary.get(model.pad_piece)
        if pad_id is not None and model.kinds[pad_id] == models.PieceKind.CONTROL:
            return Padding(pad_id, model.pad_piece)
    return None
