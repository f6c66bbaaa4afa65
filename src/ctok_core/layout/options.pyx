"""Checks a call's keywords, which are those of transformers, and fills in the file's defaults."""

cimport cython
from cpython.number cimport PyIndex_Check, PyNumber_Index

cdef dict STRATEGIES = {
    "do_not_truncate": KEEP_ALL,
    "longest_first": LONGEST_FIRST,
    "only_first": ONLY_FIRST,
    "only_second": ONLY_SECOND,
}
cdef int64_t UNLIMITED = 1LL << 40  # stands for no length


cdef int64_t at_least(int64_t least, str name, object value) except -1:
    """Return a length. A huge one, such as transformers' 10**30 for no limit, is lowered."""
    if not PyIndex_Check(value):
        raise TypeError(f"{name} is {type(value).__name__}, not int")
    value = PyNumber_Index(value)
    if value < least:
        raise ValueError(f"{name} is {value}; it must be at least {least}")
    return UNLIMITED if value > UNLIMITED else value


cdef bint is_left(str name, object side, object defaults) except -1:
    if side is None:
        return defaults is not None and defaults.side == "left"
    if side != "left" and side != "right":
        raise ValueError(f"{name} is {side!r}; it must be 'left' or 'right'")
    return side == "left"


@cython.final
cdef class Options:
    """How to lay texts out. The first two arguments are a ctok.Truncation and a ctok.Padding."""

    def __cinit__(
        self,
        usual_truncation=None,
        usual_padding=None,
        /,
        *,
        padding=False,
        truncation=None,
        max_length=None,
        pad_id=None,
        bint add_special_tokens=True,
        stride=None,
        bint return_overflowing_tokens=False,
        truncation_side=None,
        padding_side=None,
        pad_to_multiple_of=None,
        pad_type_id=None,
        bint is_split_into_words=False,
        special=None,
        threads=None,
    ):
        self.add_special_tokens, self.split_into_words = add_special_tokens, is_split_into_words
        self.special, self.threads, self.overflows = special, threads, return_overflowing_tokens
        self.set_padding(padding, max_length, pad_to_multiple_of, padding_side, usual_padding)
        if truncation is None:
            # As in transformers, a max_length that padding has no use for asks for truncation.
            truncation = max_length is not None and not self.pad.wanted
        self.set_truncation(truncation, max_length, stride, truncation_side, usual_truncation)
        if not self.pad.wanted:
            return
        if self.pad.length == UNLIMITED and max_length is None and usual_truncation is not None:
            self.pad.length = usual_truncation.max_length
        if self.pad.length == UNLIMITED:
            raise ValueError("padding='max_length' has no length to pad to; pass max_length")
        if pad_id is None and usual_padding is None:
            raise ValueError(
                "the tokenizer has no pad token; pass pad_id, such as its end-of-text id"
            )
        self.pad.id = PyNumber_Index(usual_padding.pad_id if pad_id is None else pad_id)
        if pad_type_id is not None:
            self.pad.type_id = PyNumber_Index(pad_type_id)
        elif usual_padding is not None:
            self.pad.type_id = usual_padding.pad_type_id

    cdef int set_truncation(self, truncation, max_length, stride, side, defaults) except -1:
        if truncation is True:
            self.strategy = LONGEST_FIRST if defaults is None else STRATEGIES[defaults.strategy]
        elif truncation is not False:
            if not isinstance(truncation, str) or truncation not in STRATEGIES:
                raise ValueError(
                    f"truncation is {truncation!r}; it must be True, False, 'longest_first',"
                    " 'only_first' or 'only_second'"
                )
            self.strategy = STRATEGIES[truncation]
        self.cuts_left = is_left("truncation_side", side, defaults)
        if stride is not None:
            self.stride = at_least(0, "stride", stride)
        elif self.overflows and defaults is not None:
            self.stride = defaults.stride
        if self.strategy == KEEP_ALL:
            return 0
        if max_length is None and defaults is None:
            raise ValueError("the tokenizer's file gives no length to truncate to; pass max_length")
        if max_length is None:
            max_length = defaults.max_length
        self.max_length = at_least(0, "max_length", max_length)
        return 0

    cdef int set_padding(self, padding, max_length, multiple, side, defaults) except -1:
        self.pad.left = is_left("padding_side", side, defaults)
        if padding is True or padding == "longest":
            self.pad.length = -1
        elif padding is False or padding is None or padding == "do_not_pad":
            return 0
        elif padding == "max_length":
            if max_length is None and defaults is not None:
                max_length = defaults.length
            self.pad.length = UNLIMITED
            if max_length is not None:
                self.pad.length = at_least(0, "max_length", max_length)
        else:
            raise ValueError(
                f"padding is {padding!r}; it must be True, False, 'longest' or 'max_length'"
            )
        if multiple is None and defaults is not None:
            multiple = defaults.pad_to_multiple_of or None
        self.pad.multiple = 1 if multiple is None else at_least(1, "pad_to_multiple_of", multiple)
        self.pad.wanted = True
        return 0

    cdef size_t room_beside(self, size_t fixed_count) except? 0:
        """Return how many tokens of text fit in a truncated row, beside the template's."""
        if self.max_length < fixed_count:
            raise ValueError(
                f"max_length is {self.max_length}, but the template alone has {fixed_count} tokens;"
                " raise max_length, or pass add_special_tokens=False"
            )
        cdef size_t room = self.max_length - fixed_count
        if self.stride and self.stride >= room:
            raise ValueError(
                f"stride is {self.stride}, but max_length={self.max_length} leaves room for only"
                f" {room} tokens of text; lower stride or raise max_length"
            )
        return room
