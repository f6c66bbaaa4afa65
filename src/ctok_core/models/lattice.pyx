"""The segmentations of a Unigram model other than the best: drawn at random, or in order."""

cimport cython

from bisect import insort

from libc.math cimport INFINITY, exp, log

from ctok_core.chance cimport draw
from ctok_core.memory cimport arena_take
from ctok_core.models.edges cimport Edge
from ctok_core.models.model cimport UNKNOWN, Token
from ctok_core.models.unigram cimport clear_cells
from ctok_core.pieces cimport account
from ctok_core.vocabulary cimport NO_TOKEN


cdef int build(Lattice* lattice, Unigram model, const Word* word, Context* context) except -1 nogil:
    """Leave out the unknown characters that the model has no way to encode."""
    cdef Edge edge
    cdef size_t i, kept = 0
    lattice.cells = <Cell*>arena_take(&context.arena, (word.size + <size_t>1) * sizeof(Cell))
    lattice.edges = Edges(NULL, 0, 0)
    clear_cells(lattice.cells, word.size, 0)
    model.fill_lattice(word.text, word.size, lattice.cells, context, &lattice.edges)
    if model.unk_id == NO_TOKEN:
        for i in range(lattice.edges.count):
            edge = lattice.edges.items[kept] = lattice.edges.items[i]
            kept += edge.token != UNKNOWN or model.has_bytes(
                word.text + edge.start, edge.end - edge.start
            )
        lattice.edges.count = kept
    return 0


cdef double edge_score(Unigram model, uint32_t token) noexcept nogil:
    return model.unknown_score if token == UNKNOWN else model.scores[token]


cdef int settle(Unigram model, Word* word, Context* context) except -1 nogil:
    """Fuse a path's unknown characters.

    Unlike the best path, another can cross a whole piece as unknown. That run must stay unknown,
    or two paths would give the same tokens. So only runs with the unknown token are looked up.
    """
    cdef bint has_unknown = False, spells_unknown = False
    cdef uint32_t i
    for i in range(word.count):
        if word.tokens[i].id == <uint32_t>model.unk_id:
            word.tokens[i].id, spells_unknown = UNKNOWN, True
        has_unknown |= word.tokens[i].id == UNKNOWN
    if has_unknown:
        model.settle_unknowns(word, spells_unknown and not model.as_sentencepiece, context)
    return 0


cdef double* sum_paths(
    Unigram model, const Edges* edges, uint32_t size, double alpha, Context* context
) except NULL nogil:
    """Return for each byte the log of the sum of exp(alpha * score) over the paths that follow."""
    cdef double* sums = <double*>arena_take(&context.arena, (size + <size_t>1) * sizeof(double))
    cdef size_t left = edges.count
    cdef uint32_t start
    cdef const Edge* edge
    cdef double largest, total, weight
    sums[size] = 0
    for start in reversed(range(size)):
        largest, total = -INFINITY, 1  # the sum so far is total * exp(largest)
        while left and edges.items[left - 1].start == start:
            left -= 1
            edge = edges.items + left
            weight = alpha * edge_score(model, edge.token) + sums[edge.end]
            if largest == -INFINITY:
                largest = weight
            elif weight > largest:
                largest, total = weight, total * exp(largest - weight) + 1
            else:
                total += exp(weight - largest)
        sums[start] = largest if total == 1 else largest + log(total)
        account(context, 8)
    return sums


cdef int sample_path(
    Unigram model, Word* word, double alpha, uint64_t* random, Context* context
) except -1 nogil:
    """Draw a word's tokens, each path in proportion to exp(alpha * score)."""
    cdef Lattice lattice
    build(&lattice, model, word, context)
    cdef const double* sums = sum_paths(model, &lattice.edges, word.size, alpha, context)
    cdef const Edge* edge = lattice.edges.items
    cdef const Edge* last_edge = edge + lattice.edges.count
    cdef const Edge* chosen = NULL
    cdef uint32_t at = 0
    cdef double left
    if sums[0] == -INFINITY:  # no path, for which encoding has the error
        return model.encode(word, 1, context)
    word.tokens, word.count = <Token*>arena_take(&context.arena, word.size * sizeof(Token)), 0
    while at < word.size:
        while edge.start < at:
            edge += 1
        left = draw(random)
        while left >= 0 and edge < last_edge and edge.start == at:
            if sums[edge.end] > -INFINITY:
                chosen = edge
                left -= exp(alpha * edge_score(model, edge.token) + sums[edge.end] - sums[at])
            edge += 1
        word.tokens[word.count] = Token(chosen.token, at, chosen.end)
        word.count += 1
        at = chosen.end
    return settle(model, word, context)


@cython.final
cdef class Paths:
    """The paths through several words in a row, in the order of their scores.

    Read from the end, any path takes the best arc into each node, apart from a few detours. Each
    detour has a fixed cost. So the next best path is always an earlier one with one more detour,
    and finding it takes one walk through the text.
    """

    def __cinit__(self, Unigram model not None):
        self.model = model

    cdef int read(self, Pieces pieces, Context* context) except -1:
        """The pieces, and the context's arena, must last as long as this object is used."""
        cdef size_t i, size = 0
        cdef const Piece* piece
        cdef Node* node
        cdef Arc* arc
        for i in range(pieces.count):
            size += pieces.items[i].size
        self.pieces = pieces
        self.nodes = <Node*>arena_take(&context.arena, (size + 1) * sizeof(Node))
        for i in range(size + 1):
            self.nodes[i] = Node(-INFINITY, NULL, NULL)
        self.nodes[0].score = 0
        for i in range(pieces.count):
            piece = pieces.items + i
            if piece.token == NO_TOKEN:
                self.add_word(piece, context)
            else:
                node = self.nodes + self.last + piece.size
                arc = <Arc*>arena_take(&context.arena, sizeof(Arc))
                arc[0] = Arc(self.last, piece.token, 0, NULL)
                node.best = node.arcs = arc
                node.score = self.nodes[self.last].score
            self.last += piece.size
        return 0

    cdef int add_word(self, const Piece* piece, Context* context) except -1:
        cdef Word word = Word(piece.text, piece.size, 0, NULL, 0)
        cdef Lattice lattice
        build(&lattice, self.model, &word, context)
        cdef Node* nodes = self.nodes + self.last
        cdef Node* node
        cdef Arc* arcs = <Arc*>arena_take(&context.arena, lattice.edges.count * sizeof(Arc))
        cdef const Edge* edge
        cdef size_t i, chosen
        cdef double score
        for i in range(lattice.edges.count):
            edge = lattice.edges.items + i
            if nodes[edge.start].score == -INFINITY:
                continue
            node, score = nodes + edge.end, edge_score(self.model, edge.token)
            arcs[i] = Arc(self.last + edge.start, edge.token, score, node.arcs)
            node.arcs = arcs + i
            score += nodes[edge.start].score
            # Encoding rounds its sums otherwise, so its choice stands wherever it is possible.
            chosen = self.last + lattice.cells[edge.end].start
            if (
                arcs[i].start == chosen
                or not node.best
                or (node.best.start != chosen and score > node.score)
            ):
                node.best, node.score = arcs + i, score
            account(context, 8)
        if not nodes[word.size].best:  # no path, for which encoding has the error
            self.model.encode(&word, 1, context)
            raise ValueError("the text has no segmentation in known pieces")
        return 0

    cdef list best(self, size_t count, Context* context):
        """Return the score and the detours of up to `count` paths, best first.

        A detour is the node that it leads to and the node that it comes from.
        """
        cdef list found = [], waiting = [(0.0, ())]
        cdef double cost, more, cutoff = INFINITY
        cdef size_t at, room
        cdef const Node* node
        cdef const Arc* arc
        while waiting:
            cost, detours = waiting.pop(0)
            found.append((self.nodes[self.last].score - cost, detours))
            room = count - len(found)
            at = detours[len(detours) - 1][1] if detours else self.last
            while at and room:
                node = self.nodes + at
                arc = node.arcs
                while arc:
                    more = max(node.score - self.nodes[arc.start].score - arc.score, 0)
                    if arc != node.best and cost + more < cutoff:
                        insort(waiting, (cost + more, (*detours, (at, arc.start))))
                        del waiting[room:]
                        if <size_t>len(waiting) == room:
                            cutoff = waiting[room - 1][0]
                    arc = arc.next
                    account(context, 8)
                at = node.best.start
        return found

    cdef Word* follow(self, tuple detours, Context* context) except NULL:
        """Return a word for each piece, with the tokens of the path that takes these detours."""
        cdef Word* words = <Word*>arena_take(&context.arena, self.pieces.count * sizeof(Word))
        cdef Token* tokens = <Token*>arena_take(&context.arena, self.last * sizeof(Token))
        cdef size_t i, at = self.last, first, turn_at = 0, turn_to = 0
        cdef const Piece* piece
        cdef const Arc* arc
        cdef Word* word
        remaining = iter(detours)
        turn_at, turn_to = next(remaining, (0, 0))
        for i in reversed(range(self.pieces.count)):
            piece, word = self.pieces.items + i, words + i
            word[0] = Word(piece.text, piece.size, 0, tokens + at, 0)
            first = at - piece.size
            while at > first:
                arc = self.nodes[at].best
                if at == turn_at:
                    arc = self.nodes[at].arcs
                    while arc.start != turn_to:
                        arc = arc.next
                    turn_at, turn_to = next(remaining, (0, 0))
                word.tokens -= 1
                word.count += 1
                word.tokens[0] = Token(arc.token, arc.start - first, at - first)
                at = arc.start
            if piece.token == NO_TOKEN:
                settle(self.model, word, context)
            account(context, piece.size)
        return words
