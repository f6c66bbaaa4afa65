"""Decodes by copying each token's text from a table, filled by running the rules once.

The table holds a token's text as it is in the middle of a sequence. The first and the last token
go through the rules again if those mind the place.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy, memset

from ctok_core.decoding.decoder cimport Decoder, Stream
from ctok_core.decoding.output cimport (
    Buffer,
    append,
    close_buffer,
    open_buffer,
    reserve,
    to_str,
    unfinished_size,
)
from ctok_core.decoding.rules cimport Rules, Token
from ctok_core.memory cimport Arena, allocate_table, arena_free, arena_reset, free_table
from ctok_core.pieces cimport Call
from ctok_core.primitives cimport prefetch
from ctok_core.vocabulary cimport Vocabulary


cdef enum:
    SLOT_SIZE = 16
    SCRATCH_SIZE = 1024  # of an arena on the stack, which is enough for ordinary tokens
    LOOK_AHEAD = 32
    GROUP = 256  # ids for which room is made at once
    MAX_ASIDE_SIZE = 1 << 29

    # A tag below SLOT_SIZE is the size of the text in the slot. The others are:
    ASIDE = 16  # the text is long or empty
    UNUSED = 17
    SPECIAL = 0x80  # added to any of them


cpdef enum Opening:
    # How long tokens count as the first.
    ONE_TOKEN = 0
    WHILE_SILENT = 1  # until one that has text in the middle of a sequence
    WHILE_EMPTY = 2  # until one gives text


cdef struct Slot:
    # Up to 15 bytes of text. With the tag ASIDE, the first eight locate it in TableDecoder.aside.
    uint32_t start
    uint32_t size
    uint8_t[7] rest
    uint8_t tag


cdef struct Cursor:
    bint skip_special
    bint raw
    bint at_first
    size_t strip_left


@cython.final
cdef class TableDecoder(Decoder):
    """Joins what `rules` make of each token, and takes up to `strip` spaces off the start.

    With `byte_tokens`, each invalid byte gives a U+FFFD and an empty token ends a run of bytes.
    """

    cdef Rules rules
    cdef Slot* slots  # one for each id, and an unused one for all ids past those
    cdef Buffer aside
    cdef Opening opening
    cdef size_t strip

    def __cinit__(
        self,
        Vocabulary tokens not None,
        Rules rules not None,
        special,
        *,
        bint byte_tokens=False,
        Opening opening=ONE_TOKEN,
        size_t strip=0,
    ):
        cdef uint32_t token
        open_buffer(&self.aside)
        self.rules, self.opening, self.strip = rules, opening, strip
        self.repairs_each_byte = byte_tokens
        self.slots = <Slot*>allocate_table((tokens.size + 1) * sizeof(Slot))
        self.fill()
        for token in special:
            if tokens.has(token):
                self.slots[token].tag |= SPECIAL

    def __dealloc__(self):
        free_table(self.slots)
        close_buffer(&self.aside)

    cdef inline Token spelled(self, uint32_t token, bint first, bint last) noexcept nogil:
        cdef const uint8_t* text = self.tokens.text_of(token)
        return Token(text, self.tokens.size_of(token), token, first, last, False)

    cdef int fill(self) except -1:
        cdef Call call = Call()
        cdef Token form
        cdef Slot* slot
        cdef uint32_t token
        for token in range(self.tokens.size + 1):
            slot = self.slots + token
            if not self.tokens.has(token):
                slot.tag = UNUSED
                continue
            form = self.spelled(token, False, False)
            self.rules.apply(&form, &call.context.arena)
            if 0 < form.size < SLOT_SIZE:
                memcpy(slot, form.text, SLOT_SIZE)
                slot.tag = form.size
            else:
                self.set_aside(slot, form.text, form.size)
            if token % 32 == 0:
                arena_reset(&call.context.arena)
        return 0

    cdef int set_aside(self, Slot* slot, const uint8_t* text, size_t size) except -1:
        cdef size_t start = self.aside.size
        if start + size > MAX_ASIDE_SIZE:
            raise ValueError(f"the decoded tokens are over the limit of {MAX_ASIDE_SIZE >> 20} MiB")
        append(&self.aside, text, size)
        slot.start, slot.size, slot.tag = start, size, ASIDE
        return 0

    cdef inline const Slot* slot_of(self, uint32_t token) noexcept nogil:
        return self.slots + min(token, self.tokens.size)

    cdef inline bint skips(self, const Cursor* cursor, uint32_t token) noexcept nogil:
        return cursor.skip_special and self.slot_of(token).tag >= SPECIAL

    cdef inline Cursor start(self, bint skip_special, bint raw) noexcept nogil:
        return Cursor(skip_special, raw, self.rules.minds_first, self.strip)

    cdef int write_text(
        self, Cursor* cursor, const uint8_t* text, size_t size, Buffer* out
    ) except -1 nogil:
        cdef size_t tail
        if not size and self.repairs_each_byte and not cursor.raw:
            tail = unfinished_size(out.data, out.size)
            memset(out.data + out.size - tail, 0xFF, tail)  # so that no later byte finishes it
        while cursor.strip_left and size and text[0] == ord(" "):
            cursor.strip_left -= 1
            text += 1
            size -= 1
        if size:
            cursor.strip_left = 0
        return append(out, text, size)

    cdef int write_one(
        self, Cursor* cursor, uint32_t token, bint last, Buffer* out
    ) except -1 nogil:
        """Write any token that the vocabulary has, in any place."""
        cdef const Slot* slot = self.slots + token
        cdef size_t tag = slot.tag & ~SPECIAL
        cdef uint8_t[SCRATCH_SIZE] scratch
        cdef Arena arena = Arena(&scratch[0], SCRATCH_SIZE, NULL, 0)
        cdef Token form
        if self.skips(cursor, token):
            return 0
        if not cursor.at_first and not last:
            if tag < SLOT_SIZE:
                return self.write_text(cursor, <const uint8_t*>slot, tag, out)
            return self.write_text(cursor, self.aside.data + slot.start, slot.size, out)
        form = self.spelled(token, cursor.at_first, last)
        try:
            self.rules.apply(&form, &arena)
            self.write_text(cursor, form.text, form.size, out)
        finally:
            if arena.block:
                arena_free(&arena)
        if self.opening == WHILE_SILENT:
            cursor.at_first &= tag == ASIDE and not slot.size
        else:
            cursor.at_first &= self.opening == WHILE_EMPTY and not form.size
        return 0

    cdef inline size_t copy_slots(
        self, const uint32_t* ids, size_t count, bint skip_special, Buffer* out
    ) noexcept nogil:
        """Copy tokens while their text is in their slot, and return how many."""
        cdef const Slot* slots = self.slots
        cdef const Slot* slot
        cdef uint8_t* end = out.data + out.size
        cdef uint32_t limit = self.tokens.size
        cdef size_t size, done = 0
        cdef uint8_t heeded = 0xFF if skip_special else SPECIAL - 1
        while done < count:
            if done + LOOK_AHEAD < count:
                prefetch(slots + ids[done + LOOK_AHEAD])
            slot = slots + min(ids[done], limit)
            size = slot.tag & heeded
            if size >= SLOT_SIZE:
                break
            memcpy(end, slot, SLOT_SIZE)
            end += size
            done += 1
        out.size = end - out.data
        return done

    cdef int write_many(
        self, Cursor* cursor, const uint32_t* ids, size_t count, Buffer* out
    ) except -1 nogil:
        """Write tokens of which none is the last."""
        cdef size_t room, done = 0
        while done < count:
            if not cursor.at_first and not cursor.strip_left:
                reserve(out, min(count - done, <size_t>GROUP) * SLOT_SIZE)
                room = min(count - done, (out.capacity - out.size) // SLOT_SIZE)
                done += self.copy_slots(ids + done, room, cursor.skip_special, out)
                if done == count:
                    break
            if self.slot_of(ids[done]).tag == UNUSED:
                self.check(ids + done, 1, done)
            self.write_one(cursor, ids[done], False, out)
            done += 1
        return 0

    cdef int write(
        self, const uint32_t* ids, size_t count, bint skip_special, bint raw, Buffer* out
    ) except -1 nogil:
        cdef Cursor cursor = self.start(skip_special, raw)
        reserve(out, 6 * count)  # Most texts fit, and are never moved.
        if not self.rules.minds_last:
            return self.write_many(&cursor, ids, count, out)
        count = self.without_skipped_end(&cursor, ids, count)
        if count:
            self.write_many(&cursor, ids, count - 1, out)
            self.check(ids + count - 1, 1, count - 1)
            self.write_one(&cursor, ids[count - 1], True, out)
        return 0

    cdef size_t without_skipped_end(
        self, const Cursor* cursor, const uint32_t* ids, size_t count
    ) noexcept nogil:
        while count and self.skips(cursor, ids[count - 1]):
            count -= 1
        return count

    cdef Stream new_stream(self, bint skip_special):
        cdef TableStream stream = TableStream(self)
        stream.cursor = self.start(skip_special, False)
        return stream


@cython.final
cdef class TableStream(Stream):
    cdef Cursor cursor
    # The bytes that wait, as they are if another token follows and as they are if none does.
    cdef bytes if_more, if_last

    def __cinit__(self, TableDecoder decoder not None):
        self.if_more = self.if_last = b""

    cdef size_t write_both_ways(
        self, const uint32_t* ids, size_t count, Buffer* out, Buffer* ending
    ) except? 0:
        """Write the last token also as if none followed, and return how many bytes agree."""
        cdef TableDecoder table = <TableDecoder>self.decoder
        cdef size_t shared = 0
        table.write_many(&self.cursor, ids, count - 1, out)
        cdef Cursor cursor = self.cursor
        append(ending, out.data, out.size)
        table.write_one(&cursor, ids[count - 1], True, ending)
        table.write_one(&self.cursor, ids[count - 1], False, out)
        while shared < min(out.size, ending.size) and out.data[shared] == ending.data[shared]:
            shared += 1
        return shared

    cdef str advance(self, const uint32_t* ids, size_t count, bint final):
        cdef TableDecoder table = <TableDecoder>self.decoder
        cdef Buffer out, ending
        cdef size_t ready
        count = table.without_skipped_end(&self.cursor, ids, count)
        open_buffer(&out)
        open_buffer(&ending)
        try:
            if count:
                if self.if_more:
                    append(&out, <const char*>self.if_more, len(self.if_more))
                if table.rules.minds_last:
                    ready = self.write_both_ways(ids, count, &out, &ending)
                else:
                    table.write_many(&self.cursor, ids, count, &out)
                    ready = out.size
                ready -= unfinished_size(out.data, ready)
                self.if_more = self.if_last = out.data[ready:out.size]
                if table.rules.minds_last:
                    self.if_last = ending.data[ready:ending.size]
                out.size = ready
            if final:
                append(&out, <const char*>self.if_last, len(self.if_last))
                self.if_more = self.if_last = b""
            return to_str(&out, table.repairs_each_byte)
        finally:
            close_buffer(&out)
            close_buffer(&ending)
