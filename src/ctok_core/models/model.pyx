"""What all models share: the vocabulary, special tokens, and unknown text."""

from libc.string cimport memset

from ctok_core.memory cimport arena_take
from ctok_core.pieces cimport TEXT
from ctok_core.vocabulary cimport NO_TOKEN


cdef class Model:
    """Turns words into tokens. It is immutable, and shared by all threads.

    `unk_token` names the unknown token, whose id is `unk_id` or None. `byte_ids` has the id of
    each byte's fallback token or None, and may be empty.
    """

    def __cinit__(
        self,
        Vocabulary vocabulary not None,
        *,
        str unk_token=None,
        unk_id=None,
        byte_ids=(),
        special_ids=(),
        **options,
    ):
        self.vocabulary = vocabulary
        self.unk_token = unk_token
        self.unk_id = NO_TOKEN if unk_id is None else self._checked(unk_id)
        memset(self.byte_ids, NO_TOKEN, sizeof(self.byte_ids))
        for byte, token in zip(range(256), byte_ids):
            if token is not None:
                self.byte_ids[<int>byte] = self._checked(token)
        flags = bytearray(vocabulary.size)
        for token in special_ids:
            flags[self._checked(token)] = True
        if special_ids:
            self.special_flags = bytes(flags)
            self.special_ids = self.special_flags

    def _checked(self, token):
        if not 0 <= token < self.vocabulary.size:
            raise ValueError(f"the id {token} is not among the model's {self.vocabulary.size} ids")
        return token

    cdef int encode(self, Word* words, size_t count, Context* context) except -1 nogil:
        """Fill in the tokens of each word that whole_word() does not answer."""
        raise NotImplementedError

    cdef void expect(self, const Piece* pieces, size_t count) noexcept nogil:
        """Start fetching what whole_word() will read."""

    cdef int32_t whole_word(
        self, const uint8_t* text, uint32_t size, Context* context
    ) noexcept nogil:
        """Return the token that a word is before any algorithm runs, or NO_TOKEN."""
        return NO_TOKEN

    cdef size_t fragment(self, const uint8_t* text, uint32_t size, uint32_t* ends) noexcept nogil:
        """Cut a word where encoding the parts apart changes nothing. Return how many there are.

        A word that whole_word() answers is never cut.
        """
        ends[0] = size
        return 1

    cdef const uint8_t* forbidden_ids(self, const Context* context) noexcept nogil:
        """Return flags for the ids that text must not become in this call, or NULL."""
        if context.special == TEXT:
            return self.special_ids
        return NULL

    cdef int32_t find(
        self, const uint8_t* text, size_t size, const Context* context
    ) noexcept nogil:
        cdef int32_t token = self.vocabulary.find(text, size)
        cdef const uint8_t* forbidden = self.forbidden_ids(context)
        return NO_TOKEN if token != NO_TOKEN and forbidden and forbidden[token] else token

    cdef int32_t unknown_id(self, const uint8_t* text, size_t size) except -1 nogil:
        """Return the id for this unknown text, or raise if there is none."""
        if self.unk_id == NO_TOKEN:
            refuse_unknown(self, text, size)
        return self.unk_id

    cdef bint has_bytes(self, const uint8_t* text, size_t size) noexcept nogil:
        cdef size_t i
        for i in range(size):
            if self.byte_ids[text[i]] == NO_TOKEN:
                return False
        return True

    cdef int settle_unknowns(self, Word* word, bint as_one_word, Context* context) except -1 nogil:
        """Turn each run of UNKNOWN into its bytes' tokens, or else into one unknown token.

        With `as_one_word`, a run that spells a token is that token, and its bytes share its span.
        """
        cdef Token* tokens = <Token*>arena_take(&context.arena, word.size * sizeof(Token))
        cdef Token token
        cdef uint32_t i = 0, count = 0, at, size
        cdef int32_t found
        cdef const uint8_t* text
        while i < word.count:
            token = word.tokens[i]
            i += 1
            if token.id == UNKNOWN:
                while i < word.count and word.tokens[i].id == UNKNOWN:
                    token.end = word.tokens[i].end
                    i += 1
                text, size = word.text + token.start, token.end - token.start
                found = self.find(text, size, context) if as_one_word else NO_TOKEN
                if found == NO_TOKEN and self.has_bytes(text, size):
                    for at in range(token.start, token.end):
                        tokens[count] = Token(self.byte_ids[word.text[at]], at, at + 1)
                        if as_one_word:
                            tokens[count].start, tokens[count].end = token.start, token.end
                        count += 1
                    continue
                token.id = self.unknown_id(text, size) if found == NO_TOKEN else found
            tokens[count] = token
            count += 1
        word.tokens, word.count = tokens, count
        return 0


cdef int refuse_unknown(Model model, const uint8_t* text, size_t size) except -1 with gil:
    shown = text[:min(size, 80)].decode(errors="ignore")
    code = f" (U+{ord(shown):04X})" if len(shown) == 1 else ""
    cause = (
        "the model has no unknown token"
        if model.unk_token is None
        else f"neither is the unknown token {model.unk_token!r}"
    )
    raise ValueError(
        f"{shown!r}{code} is not in the vocabulary, and {cause}; remove it from the text,"
        " or give the model an unknown token"
    )
