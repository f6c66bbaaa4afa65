"""Reads decimal numbers with the rounding errors of tokenizers' JSON parser.

That parser turns the digits, as one 64-bit integer, into a double, and then scales it by a power
of ten. It thus rounds twice, and the last bit of a Unigram score can decide between two splits.
"""

from array import array

from libc.stdint cimport UINT64_MAX, int64_t, uint64_t


cdef enum:
    LARGEST_POWER = 308
    EXPONENT_CAP = 1 << 30

cdef double[LARGEST_POWER + 1] powers_of_ten
powers_of_ten[:] = [float(f"1e{power}") for power in range(LARGEST_POWER + 1)]


cdef struct Decimal:
    uint64_t digits
    int64_t exponent


cdef inline bint is_digit(char character) noexcept:
    return c"0" <= character <= c"9"


cdef const char* read_digits(const char* at, Decimal* number, bint is_fraction) noexcept:
    """Append a run of digits, and drop its rest once one does not fit."""
    while is_digit(at[0]) and number.digits <= (UINT64_MAX - (at[0] - c"0")) // 10:
        number.digits = 10 * number.digits + (at[0] - c"0")
        number.exponent -= is_fraction
        at += 1
    while is_digit(at[0]):
        number.exponent += not is_fraction
        at += 1
    return at


cdef const char* read_exponent(const char* at, Decimal* number) noexcept:
    cdef int64_t sign = -1 if at[0] == c"-" else 1, exponent = 0
    at += at[0] == c"-" or at[0] == c"+"
    while is_digit(at[0]):
        exponent = min(10 * exponent + (at[0] - c"0"), <int64_t>EXPONENT_CAP)
        at += 1
    number.exponent += sign * exponent
    return at


cdef double value_of(Decimal number) noexcept:
    cdef double value = number.digits
    while number.exponent < -LARGEST_POWER and value:
        value /= powers_of_ten[LARGEST_POWER]
        number.exponent += LARGEST_POWER
    if not value:
        return 0
    if number.exponent < 0:
        return value / powers_of_ten[-number.exponent]
    return value * powers_of_ten[min(number.exponent, <int64_t>LARGEST_POWER)]


def read_decimals(bytes text not None):
    """Return an array of the numbers in `text`, where a comma stands between every two."""
    cdef Py_ssize_t index, count = text.count(b",") + 1 if text else 0
    cdef bytes values = bytes(count * sizeof(double))
    cdef const char* at = text
    cdef Decimal number
    cdef double sign
    for index in range(count):
        sign = -1 if at[0] == c"-" else 1
        at += sign < 0
        if not is_digit(at[0]):
            raise ValueError("a score is not a number")
        number = Decimal(0, 0)
        at = read_digits(at, &number, False)
        if at[0] == c".":
            at = read_digits(at + 1, &number, True)
        if at[0] == c"e" or at[0] == c"E":
            at = read_exponent(at + 1, &number)
        (<double*><char*>values)[index] = sign * value_of(number)
        at += at[0] == c","
    return array("d", values)
