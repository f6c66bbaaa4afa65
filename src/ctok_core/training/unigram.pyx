"""The sums over a lattice that train a Unigram model. Arrays come and go as bytes of doubles."""

cimport cython
from libc.math cimport INFINITY, ldexp
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.stdlib cimport free

from ctok_core.engine.pool cimport Job
from ctok_core.memory cimport allocate
from ctok_core.pieces cimport Context, account
from ctok_core.primitives cimport prefetch
from ctok_core.training.unigram_lattice cimport (
    LONGEST_PIECE,
    LONGEST_STRETCH,
    NO_PIECE,
    Lattice,
    Link,
    Stretch,
)


cdef enum:
    STRETCHES_PER_TASK = 256
    PIECES_PER_TASK = 4096
    POSITIONS_PER_THREAD = 1 << 16  # with fewer, a thread costs more than it saves
    LOOK_AHEAD = 8
    SCALE_BITS = 400

cdef double SCALE = 2.0 ** SCALE_BITS


cdef struct Entry:
    # Side by side, so that an edge costs one cache miss.
    Link link
    double value  # the piece's probability, or its logarithm


cdef struct Edge:
    double weight  # the probability of this piece and of all ways on from its end
    uint32_t piece
    uint16_t start, end


cdef struct Position:
    double onward  # the probability of the rest of the stretch, times SCALE ** scalings
    double inverse  # one over the summed weights of the edges that start here
    double visits  # how often a piece is expected to start here
    int32_t scalings


cdef Entry* make_entries(Lattice lattice, bytes values) except NULL:
    if len(values) != lattice.link_count * sizeof(double):
        raise ValueError(f"expected {lattice.link_count} doubles, got {len(values)} bytes")
    cdef const double* given = <const double*><const char*>values
    cdef Entry* entries = <Entry*>allocate(lattice.link_count, sizeof(Entry))
    cdef size_t piece
    for piece in range(lattice.link_count):
        entries[piece] = Entry(lattice.links[piece], given[piece])
    return entries


cdef inline double rescaled(double weight, int32_t scalings) noexcept nogil:
    return ldexp(weight, SCALE_BITS * scalings)


cdef inline Edge* look_backward(
    const uint32_t* longest, uint32_t length, const Entry* entries, Position* at, Edge* edge
) noexcept nogil:
    """List a stretch's edges from last to first, and return the end of the list."""
    cdef Edge* siblings
    cdef uint32_t start = length, end, piece
    cdef int32_t scalings
    cdef double weight, total
    cdef Py_ssize_t i
    at[length] = Position(1, 0, 0, 0)
    while start:
        start -= 1
        piece, siblings, total = longest[start], edge, 0
        # The edges that start here take the scale of the likeliest end.
        scalings = at[start + entries[piece].link.length].scalings
        while piece != NO_PIECE:
            end = start + entries[piece].link.length
            weight = entries[piece].value * at[end].onward
            if at[end].scalings > scalings:
                weight = rescaled(weight, scalings - at[end].scalings)
            elif at[end].scalings < scalings:
                total = rescaled(total, at[end].scalings - scalings)
                for i in range(edge - siblings):
                    siblings[i].weight = rescaled(siblings[i].weight, at[end].scalings - scalings)
                scalings = at[end].scalings
            total += weight
            edge[0] = Edge(weight, piece, start, end)
            edge += 1
            piece = entries[piece].link.shorter
        at[start] = Position(total, 1 / total, 0, scalings)
        if total * SCALE < 1:
            at[start].onward *= SCALE
            at[start].scalings += 1
    return edge


cdef inline void flow_forward(
    const Edge* edges, const Edge* edge, Position* at, int64_t* counts
) noexcept nogil:
    """Share each position's visits among its edges, by weight."""
    cdef double flow
    while edge > edges:
        edge -= 1
        flow = at[edge.start].visits * (edge.weight * at[edge.start].inverse)
        at[edge.end].visits += flow
        counts[edge.piece] += <int64_t>flow


@cython.final
cdef class Expectation(Job):
    """Forward-backward. Counts are integers, so their sum is the same on any number of threads."""

    cdef Lattice lattice
    cdef Entry* entries
    cdef double unit  # the integer that stands for a count of one
    cdef size_t most_edges  # in a stretch
    cdef Edge* edges  # each thread has a share of these three
    cdef Position* positions
    cdef int64_t* counts

    def __cinit__(self, Lattice lattice, bytes probabilities, uint32_t threads):
        self.lattice = lattice
        self.entries = make_entries(lattice, probabilities)
        self.unit = 2.0 ** 62 / max(lattice.character_total, 1)
        self.most_edges = LONGEST_STRETCH * lattice.longest_length
        self.edges = <Edge*>allocate(threads * self.most_edges, sizeof(Edge))
        self.positions = <Position*>allocate(threads * (LONGEST_STRETCH + 1), sizeof(Position))
        self.counts = <int64_t*>allocate(threads * lattice.link_count, sizeof(int64_t))

    def __dealloc__(self):
        free(self.entries)
        free(self.edges)
        free(self.positions)
        free(self.counts)

    cdef int work(self, size_t worker, Context* context) except -1 nogil:
        cdef Edge* edges = self.edges + worker * self.most_edges
        cdef Position* at = self.positions + worker * (LONGEST_STRETCH + 1)
        cdef int64_t* counts = self.counts + worker * self.lattice.link_count
        cdef size_t i, first, total = self.lattice.stretch_count
        cdef Stretch stretch
        cdef Edge* end
        while (first := self.take_task()) <= total // STRETCHES_PER_TASK:
            first *= STRETCHES_PER_TASK
            for i in range(first, min(first + STRETCHES_PER_TASK, total)):
                stretch = self.lattice.stretches[i]
                end = look_backward(
                    self.lattice.longest + stretch.start, stretch.length, self.entries, at, edges
                )
                at[0].visits = stretch.count * self.unit
                flow_forward(edges, end, at, counts)
                account(context, end - edges)
        return 0


def expected_counts(Lattice lattice not None, bytes probabilities not None, size_t threads):
    """Return how often each piece is used, averaged over all segmentations: the E-step."""
    threads = max(1, min(threads, lattice.size // POSITIONS_PER_THREAD))
    cdef Expectation job = Expectation(lattice, probabilities, threads)
    job.run(threads)
    result = bytearray(len(probabilities))
    cdef double* counts = <double*><char*>result
    cdef size_t piece, thread
    cdef int64_t total
    for piece in range(lattice.link_count):
        total = 0
        for thread in range(threads):
            total += job.counts[thread * lattice.link_count + piece]
        counts[piece] = total / job.unit
    return result


@cython.final
cdef class Substitution(Job):
    """Viterbi within each piece, over the lattice at one of its occurrences."""

    cdef Lattice lattice
    cdef Entry* entries
    cdef double* scores

    def __dealloc__(self):
        free(self.entries)

    cdef double best_without(self, uint32_t piece) noexcept nogil:
        cdef const Entry* entries = self.entries
        cdef const uint32_t* longest = self.lattice.longest + self.lattice.examples[piece]
        cdef uint32_t start, end, part, length = entries[piece].link.length
        cdef double[LONGEST_PIECE + 1] onward
        cdef double best = -INFINITY
        onward[length] = 0
        for start in reversed(range(length)):
            best = -INFINITY
            part = longest[start] if start else entries[piece].link.shorter
            while part != NO_PIECE:
                end = start + entries[part].link.length
                if end <= length:
                    best = max(best, entries[part].value + onward[end])
                part = entries[part].link.shorter
            onward[start] = best
        return best

    cdef int work(self, size_t worker, Context* context) except -1 nogil:
        cdef size_t piece, first, total = self.lattice.link_count
        while (first := self.take_task()) <= total // PIECES_PER_TASK:
            first *= PIECES_PER_TASK
            for piece in range(first, min(first + PIECES_PER_TASK, total)):
                if piece + LOOK_AHEAD < total:
                    prefetch(self.lattice.longest + self.lattice.examples[piece + LOOK_AHEAD])
                self.scores[piece] = self.best_without(piece)
                account(context, self.entries[piece].link.length)
        return 0


def substitute_scores(Lattice lattice not None, bytes scores not None, size_t threads):
    """Return the log-probability of each piece's best segmentation into other pieces.

    A character has none, and gets minus infinity.
    """
    cdef Substitution job = Substitution()
    result = bytearray(len(scores))
    job.lattice, job.scores = lattice, <double*><char*>result
    job.entries = make_entries(lattice, scores)
    job.run(min(threads, lattice.link_count // PIECES_PER_TASK + 1))
    return result
