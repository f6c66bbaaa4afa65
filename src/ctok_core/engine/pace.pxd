"""Decides whether a call of ten to some hundred microseconds gets a second thread.

That pays only if the text is slow enough to encode and a CPU is idle, and neither shows in the
call's arguments. So calls are timed, and sharing runs on credit. Calls on one thread put a little
of their time aside until there is a stake. Sharing then goes on until it has lost all credit.
"""

from ctok_core.engine.pool cimport handover_time


cdef enum:
    TIMED_UNITS = 1000  # less is never shared
    STALE = 16  # shared calls in a row, after which the pace is measured again
    ALLOWANCE = 100  # one part in this many of the time is put aside
    HANDOVERS = 200  # a call must take as long as so many, since its data moves between the cores
    # In nanoseconds:
    STAKE = 500_000  # enough to wake a thread and warm its core
    MOST_CREDIT = 2_000_000


cdef struct Pace:
    # All zeros is a tokenizer that has not been called.
    double per_unit  # nanoseconds, in recent calls on one thread
    double credit
    int shared_in_a_row
    bint sharing


cdef inline bint is_worth_sharing(const Pace* pace, size_t units) noexcept:
    return (
        pace.sharing
        and units * pace.per_unit >= HANDOVERS * handover_time()
        and pace.shared_in_a_row < STALE
    )


cdef inline void note_call(Pace* pace, size_t units, double nanoseconds, bint shared) noexcept:
    cdef double saved
    if shared:
        saved = 0.9 * units * pace.per_unit - nanoseconds  # a smaller gain is not worth a CPU
        if pace.credit > 2 * STAKE:  # a good record survives one stall
            saved = max(saved, STAKE - pace.credit)
        pace.shared_in_a_row += 1
    elif not pace.per_unit:  # the first stake is nearly a gift
        saved, pace.per_unit = 0.96 * STAKE, nanoseconds / units
    else:
        saved = nanoseconds / ALLOWANCE
        # A rare slow call should not set the pace.
        pace.per_unit += (min(nanoseconds / units, 2 * pace.per_unit + 1) - pace.per_unit) / 8
        pace.shared_in_a_row = 0
    pace.credit = min(pace.credit + saved, <double>MOST_CREDIT)
    pace.sharing = pace.credit >= (0 if pace.sharing else STAKE)
