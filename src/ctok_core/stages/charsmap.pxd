cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport strlen

from ctok_core.utf8 cimport previous_char, read_char


cdef enum:
    # The roles that a character can have.
    IS_KEY_ROLE = 1
    STARTS_KEY_ROLE = 2  # of several characters
    CONTINUES_KEY_ROLE = 4
    WATCHED_ROLE = 8
    # Characters from here on share their roles.
    LAST_ROLE = 0x20000

    # The parts of a unit.
    ENDS_KEY = 0x100
    VALUE_MASK = 0x7FFFFFFF


cdef struct Rule:
    uint32_t key_size  # 0 if no key matches
    uint32_t size
    const uint8_t* text


cdef inline uint32_t role_place(uint32_t code) noexcept nogil:
    return min(code, <uint32_t>LAST_ROLE)


cdef inline uint32_t label(uint32_t unit) noexcept nogil:
    """Return the byte that leads to a unit, or more than a byte if the unit holds a value."""
    return unit & 0x800000FFU


cdef inline uint32_t jump(uint32_t unit) noexcept nogil:
    return unit >> 10 << ((unit & 0x200) >> 6)


@cython.final
cdef class Charsmap:
    cdef bytes data
    cdef const uint32_t* units
    cdef uint32_t unit_count
    cdef const uint8_t* texts
    cdef size_t texts_size
    cdef uint8_t* roles

    cdef inline uint32_t next_stop(
        self, const uint8_t* text, uint32_t at, uint32_t end
    ) noexcept nogil:
        """Return the next place where a key may start or a watched character stands, or `end`."""
        cdef uint32_t start = at, width, code, role, before
        while at < end:
            if text[at] < 0x80 and not self.roles[text[at]] & ~STARTS_KEY_ROLE:
                at += 1
                continue
            width = read_char(text + at, &code)
            role = self.roles[role_place(code)]
            if role & CONTINUES_KEY_ROLE and at > start:
                before = previous_char(text, at)
                read_char(text + before, &code)
                if self.roles[role_place(code)] & STARTS_KEY_ROLE:
                    return before
            if role & (IS_KEY_ROLE | WATCHED_ROLE):
                break
            at += width
        return at

    cdef inline Rule match(self, const uint8_t* text, uint32_t size, bint longest) noexcept nogil:
        """Find the longest or else the shortest key that starts the text."""
        cdef Rule rule = Rule(0, 0, NULL)
        cdef uint32_t i, unit, place = jump(self.units[0]) if self.unit_count else 0
        for i in range(size):
            place ^= text[i]
            if place >= self.unit_count or not text[i]:
                break
            unit = self.units[place]
            if label(unit) != text[i]:
                break
            place ^= jump(unit)
            if unit & ENDS_KEY:
                rule.key_size = i + 1
                rule.text = self.texts + (self.units[place] & VALUE_MASK)
                if not longest:
                    break
        if rule.key_size:
            rule.size = strlen(<const char*>rule.text)
        return rule
