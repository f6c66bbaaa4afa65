"""What decoders do to one token. Every decoder is put together from these rules."""

cimport cython
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ctok_core.memory cimport arena_take
from ctok_core.pieces cimport Call
from ctok_core.primitives cimport load64, lowest_bit
from ctok_core.utf8 cimport is_continuation, read_char
from ctok_core.vocabulary cimport NO_TOKEN


cdef enum:
    MAX_PAIRS = 16
    MAX_GROWTH = 1 << 28
    UNMAPPED = 0x100

    # Values of sentencepiece's piece kinds.
    UNKNOWN = 2
    CONTROL = 3
    BYTE = 6

cdef const uint64_t EACH_BYTE = 0x0101010101010101


cdef struct Bytes:
    # The contents of a bytes object that the rule keeps alive.
    const uint8_t* text
    size_t size


cdef Bytes view(bytes text) except *:
    return Bytes(<const uint8_t*>text, len(text))


cdef inline bint starts_with(const uint8_t* text, size_t size, Bytes prefix) noexcept nogil:
    cdef size_t i
    if size < prefix.size:
        return False
    for i in range(prefix.size):
        if text[i] != prefix.text[i]:
            return False
    return True


cdef inline void copy_padded(uint8_t* out, const uint8_t* text, size_t size) noexcept nogil:
    memcpy(out, text, 16)
    if size > 16:
        memcpy(out, text, size)


cdef inline int set_text(Token* token, Bytes text, Arena* arena) except -1 nogil:
    token.text = <uint8_t*>memcpy(arena_take(arena, text.size), text.text, text.size)
    token.size = text.size
    return 0


cdef class Rule:
    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        return 0

    def rewrite(self, bytes text not None, bint first, bint last, int32_t id=NO_TOKEN):
        """Return what a token's UTF-8 becomes, given its place among the tokens."""
        cdef Call call = Call()
        cdef Token token = Token(NULL, 0, id, first, last, False)
        set_text(&token, view(text), &call.context.arena)
        self.apply(&token, &call.context.arena)
        return token.text[:token.size]


@cython.final
cdef class Rules(Rule):
    """Several rules, one after another."""

    def __cinit__(self, rules):
        self.rules = tuple([<Rule?>rule for rule in rules])
        self.items = PySequence_Fast_ITEMS(self.rules)
        self.count = len(self.rules)
        self.minds_first = any([rule.minds_first for rule in self.rules])
        self.minds_last = any([rule.minds_last for rule in self.rules])

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        cdef size_t i
        for i in range(self.count):
            (<Rule>self.items[i]).apply(token, arena)
            if token.settled:
                break
        return 0


cdef int refuse_growth() except -1 with gil:
    raise ValueError(f"the decoder's replacements lengthen a text by over {MAX_GROWTH >> 20} MiB")


cdef inline size_t find(const Token* token, size_t at, Bytes wanted) noexcept nogil:
    """Return where a text that is not empty next starts, or the token's size."""
    cdef uint64_t differences, equal
    while at + wanted.size <= token.size:
        differences = load64(token.text + at) ^ wanted.text[0] * EACH_BYTE
        equal = (differences - EACH_BYTE) & ~differences & 0x80 * EACH_BYTE
        if not equal:
            at += 8
            continue
        at += lowest_bit(equal) >> 3
        if at < token.size and starts_with(token.text + at, token.size - at, wanted):
            return at
        at += 1
    return token.size


cdef inline size_t put(uint8_t* out, Bytes text) noexcept nogil:
    if text.size == 1:
        out[0] = text.text[0]
    else:
        memcpy(out, text.text, text.size)
    return text.size


cdef inline uint8_t* room_for(const Token* token, double growth, Arena* arena) except NULL nogil:
    if growth > MAX_GROWTH:
        refuse_growth()
    return <uint8_t*>arena_take(arena, token.size + <size_t>growth)


cdef int replace(Token* token, Bytes old, Bytes new, Arena* arena) except -1 nogil:
    cdef size_t at = 0, size = 0, count = 0, found = find(token, 0, old)
    if found == token.size:
        return 0
    if new.size > old.size:
        at = found
        while at < token.size:
            count += 1
            at = find(token, at + old.size, old)
        at = 0
    cdef uint8_t* out = room_for(token, <double>count * (new.size - old.size), arena)
    while True:
        copy_padded(out + size, token.text + at, found - at)
        size += found - at
        if found == token.size:
            break
        size += put(out + size, new)
        at = found + old.size
        found = find(token, at, old)
    token.text, token.size = out, size
    return 0


cdef int interleave(Token* token, Bytes new, Arena* arena) except -1 nogil:
    """Replace the empty text, which stands at both ends and between all characters."""
    cdef uint8_t* out = room_for(token, (token.size + 1.0) * new.size, arena)
    cdef size_t at, size = 0
    for at in range(token.size):
        if not is_continuation(token.text[at]):
            size += put(out + size, new)
        out[size] = token.text[at]
        size += 1
    size += put(out + size, new)
    token.text, token.size = out, size
    return 0


@cython.final
cdef class Substitute(Rule):
    """Replaces literal text, pair by pair. It can delete instead in the first or last token."""

    cdef readonly tuple pairs
    cdef Bytes[MAX_PAIRS] old, new
    cdef size_t count
    # Bit k says that the old text of pair k may have this first, or this second, byte.
    cdef uint16_t[256] by_first, by_second
    cdef uint16_t anywhere

    def __cinit__(self, pairs, bint deletes_in_first=False, bint deletes_in_last=False):
        cdef size_t k, byte
        self.pairs = tuple([(old, new) for old, new in pairs])
        self.count = len(self.pairs)
        self.minds_first, self.minds_last = deletes_in_first, deletes_in_last
        if self.count > MAX_PAIRS:
            raise ValueError(f"one rule takes at most {MAX_PAIRS} pairs")
        for k in range(self.count):
            self.old[k], self.new[k] = view(self.pairs[k][0]), view(self.pairs[k][1])
            self.anywhere |= (self.old[k].size == 0) << k
            self.by_first[self.old[k].text[0]] |= 1 << k
            for byte in range(256):
                self.by_second[byte] |= (self.old[k].size < 2 or self.old[k].text[1] == byte) << k

    cdef inline uint32_t candidates(self, const Token* token) noexcept nogil:
        """Return a bit for each pair that may match."""
        cdef const uint8_t* text = token.text
        cdef uint32_t found = self.anywhere
        cdef size_t i
        while text < token.text + token.size:
            for i in range(8):
                found |= self.by_first[text[i]] & self.by_second[text[i + 1]]
            text += 8
        return found

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        cdef bint deletes = token.first and self.minds_first or token.last and self.minds_last
        cdef uint32_t found = self.candidates(token) if self.count != 1 else 1
        cdef size_t k = 0
        cdef Bytes new
        while found >> k:
            if found >> k & 1:
                new = self.new[k]
                new.size = 0 if deletes else new.size
                if self.old[k].size:
                    replace(token, self.old[k], new, arena)
                else:
                    interleave(token, new, arena)
                if k + 1 < self.count:
                    found = self.candidates(token)
            k += 1
        return 0


@cython.final
cdef class Separate(Rule):
    """Puts a space before every token but the first, or takes off its continuation prefix."""

    cdef bytes owner
    cdef Bytes prefix

    def __cinit__(self, bytes prefix):
        self.minds_first = True
        self.owner = prefix
        if prefix is not None:
            self.prefix = view(prefix)

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        cdef uint8_t* spaced
        if token.first:
            return 0
        if self.prefix.text and starts_with(token.text, token.size, self.prefix):
            token.text += self.prefix.size
            token.size -= self.prefix.size
        else:
            spaced = <uint8_t*>arena_take(arena, token.size + 1)
            spaced[0] = ord(" ")
            copy_padded(spaced + 1, token.text, token.size)
            token.text = spaced
            token.size += 1
        return 0


@cython.final
cdef class Trim(Rule):
    """Takes up to `start` and `stop` repeats of `content` off the ends of a token.

    With `outer`, only off the start of the first token and the end of the last.
    """

    cdef readonly bytes content
    cdef Bytes unit
    cdef readonly size_t start, stop

    def __cinit__(self, bytes content not None, size_t start, size_t stop, bint outer=False):
        if not content:
            raise ValueError("there is no character to strip")
        self.content = content
        self.unit = view(content)
        self.start, self.stop = start, stop
        self.minds_first, self.minds_last = outer and start > 0, outer and stop > 0

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        cdef size_t size = self.unit.size
        cdef size_t left = self.start if token.first or not self.minds_first else 0
        while left and starts_with(token.text, token.size, self.unit):
            token.text += size
            token.size -= size
            left -= 1
        left = self.stop if token.last or not self.minds_last else 0
        while left and token.size >= size:
            if not starts_with(token.text + token.size - size, size, self.unit):
                break
            token.size -= size
            left -= 1
        return 0


cdef inline size_t visible_run(const uint8_t* text) noexcept nogil:
    """Return how many of the next eight bytes are visible ASCII, which spells itself."""
    cdef uint64_t word = load64(text)
    cdef uint64_t others = (word | word + EACH_BYTE | ~(word + 0x5F * EACH_BYTE)) & 0x80 * EACH_BYTE
    return lowest_bit(others) >> 3 if others else 8


@cython.final
cdef class Unspell(Rule):
    """Gives the bytes that a token spells, where `alphabet[b]` spells the byte b.

    A token with any other character stays as it is, as do those whose id is in `literal`.
    """

    cdef uint16_t[0x200] byte_of
    cdef bytearray owner
    cdef const uint8_t* is_literal
    cdef int32_t literal_limit

    def __cinit__(self, str alphabet not None, literal=()):
        cdef size_t i
        if len(alphabet) != 256 or ord(max(alphabet)) >= 0x200:
            raise ValueError("a byte alphabet has 256 characters below U+0200")
        for i in range(0x200):
            self.byte_of[i] = UNMAPPED
        for i in range(256):
            self.byte_of[ord(alphabet[i])] = i
        self.literal_limit = max(literal, default=-1) + 1
        self.owner = bytearray(self.literal_limit)
        self.is_literal = self.owner
        for token in literal:
            self.owner[token] = True

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        cdef uint8_t* raw = <uint8_t*>arena_take(arena, token.size)
        cdef const uint8_t* text = token.text
        cdef size_t run, at = 0, size = 0
        cdef uint32_t code = 0
        if 0 <= token.id < self.literal_limit and self.is_literal[token.id]:
            return 0
        while at < token.size:
            if ord("!") <= text[at] <= ord("~"):
                run = min(visible_run(text + at), token.size - at)
                memcpy(raw + size, text + at, 8)
                at += run
                size += run
                continue
            at += read_char(text + at, &code)
            if code >= 0x200 or self.byte_of[code] == UNMAPPED:
                return 0
            raw[size] = self.byte_of[code]
            size += 1
        token.text, token.size = raw, size
        return 0


cdef inline int hex_digit(uint8_t digit) noexcept nogil:
    if ord("0") <= digit <= ord("9"):
        return digit - ord("0")
    return (digit | 0x20) - ord("a") + 10 if ord("a") <= digit | 0x20 <= ord("f") else -1


cdef int read_byte_token(Token* token, Arena* arena) except -1 nogil:
    cdef const uint8_t* text = token.text
    if token.size != 6 or text[5] != ord(">") or not starts_with(text, 6, Bytes(b"<0x", 3)):
        return 0
    # tokenizers reads the digits as a number, which may have a sign.
    cdef int high = 0 if text[3] == ord("+") else hex_digit(text[3]), low = hex_digit(text[4])
    cdef uint8_t byte = 16 * high + low
    if high >= 0 and low >= 0:
        set_text(token, Bytes(&byte, 1), arena)
    return 0


@cython.final
cdef class ByteToken(Rule):
    """Gives the byte that a token such as <0x0A> stands for."""

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        return read_byte_token(token, arena)


@cython.final
cdef class PieceKinds(Rule):
    """Settles SentencePiece's control, unknown and byte pieces."""

    cdef tuple owners
    cdef Bytes kinds, unknown

    def __cinit__(self, bytes kinds not None, bytes unknown not None):
        self.owners = kinds, unknown
        self.kinds, self.unknown = view(kinds), view(unknown)

    cdef int apply(self, Token* token, Arena* arena) except -1 nogil:
        cdef uint8_t kind = self.kinds.text[token.id] if 0 <= token.id < self.kinds.size else 0
        if kind == CONTROL:
            token.size = 0
        elif kind == UNKNOWN:
            set_text(token, self.unknown, arena)
        elif kind == BYTE:
            read_byte_token(token, arena)
        else:
            return 0
        token.settled = True
        return 0
