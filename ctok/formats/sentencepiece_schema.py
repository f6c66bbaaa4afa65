"""The protobuf fields of a SentencePiece model that ctok reads. Others pass through untouched."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is (number, type, default). A type in a list is repeated.
_MESSAGES: dict[str, dict[str, tuple[Any, ...]]] = {
    "Model": {
        "pieces": (1, ["bytes"]),  # each is a Piece, left unparsed until it is needed
        "trainer_spec": (2, "Trainer"),
        "normalizer_spec": (3, "Normalizer"),
        "denormalizer_spec": (5, "Normalizer"),
    },
    "Piece": {"piece": (1, "string"), "score": (2, "float"), "type": (3, "int32", "1")},
    # protobuf merges every occurrence of a single message, so this reads the pieces by column.
    "ModelByColumns": {"pieces": (1, "Columns")},
    "Columns": {"piece": (1, ["string"]), "score": (2, ["float"]), "type": (3, ["int32"])},
    "Trainer": {
        "model_type": (3, "int32", "1"),
        "vocab_size": (4, "int32"),
        "treat_whitespace_as_suffix": (24, "bool"),
        "byte_fallback": (35, "bool"),
        "unk_id": (40, "int32"),
        "bos_id": (41, "int32"),
        "eos_id": (42, "int32"),
        "pad_id": (43, "int32"),
        "unk_surface": (44, "string", " ⁇ "),
        "unk_piece": (45, "string"),
        "bos_piece": (46, "string", "<s>"),
        "eos_piece": (47, "string", "</s>"),
        "pad_piece": (48, "string", "<pad>"),
    },
    "Normalizer": {
        "name": (1, "string"),
        "precompiled_charsmap": (2, "bytes"),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
    },
}


def _classes(*names: str) -> list[Any]:
    file = descriptor_pb2.FileDescriptorProto(name="sentencepiece.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind, *default) in fields.items():
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_OPTIONAL
            if isinstance(kind, list):
                field.label, kind = field.LABEL_REPEATED, kind[0]
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if default:
                field.default_value = default[0]
    pool = descriptor_pool.DescriptorPool()  # of its own, to stay clear of sentencepiece's schema
    pool.Add(file)
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]


Model, ModelByColumns, Piece = _classes("Model", "ModelByColumns", "Piece")
