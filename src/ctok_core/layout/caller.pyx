"""The call that training loops make: texts in, arrays out. It is compiled, as batches are small."""

from array import array

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from ctok_core.engine.driver cimport Request
from ctok_core.engine.encoder cimport Encoder
from ctok_core.engine.rows cimport Rows, Texts
from ctok_core.engine.workspace cimport RECORD, Record
from ctok_core.layout.layout cimport (
    ATTENTION_MASK,
    FIXED,
    IDS,
    OFFSETS,
    SPECIAL_TOKENS_MASK,
    TYPE_IDS,
    Column,
    Excerpt,
    Layout,
    Run,
)
from ctok_core.layout.offsets cimport OffsetRules
from ctok_core.layout.options cimport KEEP_ALL, Options
from ctok_core.layout.samples cimport Samples
from ctok_core.layout.truncation cimport add_cut_rows, depends_on_lengths
from ctok_core.memory cimport reallocate
from ctok_core.pieces cimport ERROR

import numpy


cdef tuple with_and_without_ids(items):
    whole, bare = array("I"), array("I")
    for source, id, type_id in items:
        whole.extend((source, id, type_id))
        if source < FIXED:
            bare.extend((source, id, type_id))
    return whole.tobytes(), bare.tobytes()


@cython.final
cdef class Frame:
    """A template for the core. Each item is (0 or 1 for a text or 2 for a fixed id, id, type id).

    `trims` has an entry for each trimming of offsets: whether it spares a space before a text.
    Without `mends_trims`, trimming skips a space that is not in the text, as tokenizers does.
    """

    cdef tuple templates  # packed, for a single text and then for a pair, each with and without ids
    cdef bytes trims
    cdef bint mends_trims
    cdef readonly bint has_types

    def __cinit__(self, single, pair, trims, bint has_types, bint mends_trims=True):
        self.templates = (*with_and_without_ids(single), *with_and_without_ids(pair))
        self.trims, self.has_types, self.mends_trims = bytes(trims), has_types, mends_trims


cdef class Caller(Encoder):
    """The compiled base of ctok.Tokenizer whose call returns a dict of int64 arrays.

    Its keywords are those of transformers; docs/training-loops.md lists them.
    """

    cdef Frame frame
    cdef OffsetRules offset_rules
    cdef object usual_truncation, usual_padding, spell

    def _start_calls(self, Frame frame not None, OffsetRules rules not None, truncation, padding):
        self.frame, self.offset_rules, self.spell = frame, rules, rules.vocabulary.token
        self.usual_truncation, self.usual_padding = truncation, padding

    def __call__(
        self,
        texts=None,
        pairs=None,
        *,
        return_tensors=None,
        return_token_type_ids=None,
        return_attention_mask=None,
        bint return_special_tokens_mask=False,
        bint return_offsets_mapping=False,
        bint return_length=False,
        text=None,
        text_pair=None,
        **keywords,
    ):
        if return_tensors is not None and return_tensors not in ("np", "pt"):
            raise ValueError(f"return_tensors is {return_tensors!r}; it must be 'np', 'pt' or None")
        texts = either(texts, text, "texts or text")
        pairs = either(pairs, text_pair, "pairs or text_pair")
        cdef Options options = Options(self.usual_truncation, self.usual_padding, **keywords)
        cdef Samples samples = Samples.__new__(Samples)
        samples.read(texts, pairs, options.split_into_words)
        cdef Layout layout = self.lay_out(samples, options, self.frame, return_offsets_mapping)
        cdef bint ragged = return_tensors is None and layout.shortest != layout.longest
        cdef dict result = {"input_ids": rows_of(layout, IDS, ragged)}
        if self.frame.has_types if return_token_type_ids is None else return_token_type_ids:
            result["token_type_ids"] = rows_of(layout, TYPE_IDS, ragged)
        if return_attention_mask is None or return_attention_mask:
            result["attention_mask"] = rows_of(layout, ATTENTION_MASK, ragged)
        if return_special_tokens_mask:
            result["special_tokens_mask"] = rows_of(layout, SPECIAL_TOKENS_MASK, ragged)
        if return_offsets_mapping:
            result["offset_mapping"] = rows_of(layout, OFFSETS, ragged)
        if return_tensors is None and not (samples.is_batch or options.overflows):
            result = {key: rows[0] for key, rows in result.items()}
        if return_length:
            result["length"] = numpy.array(layout.lengths(), numpy.int64)
        if options.overflows:
            result["overflow_to_sample_mapping"] = numpy.array(layout.samples(), numpy.int64)
        if return_tensors is not None and return_tensors == "pt":
            from torch import from_numpy

            return {key: from_numpy(rows) for key, rows in result.items()}
        return result

    def _lay_out(
        self, texts, pairs, dict keywords not None, bint aligned=False, Frame frame=None, usual=None
    ):
        """Return the Layout of a call with the keywords of Options, and whether it was a batch.

        `frame` replaces the tokenizer's template, and `usual` its truncation and padding.
        """
        truncation, padding = usual or (self.usual_truncation, self.usual_padding)
        cdef Options options = Options(truncation, padding, **keywords)
        cdef Samples samples = Samples.__new__(Samples)
        samples.read(texts, pairs, options.split_into_words)
        return self.lay_out(samples, options, frame or self.frame, aligned), samples.is_batch

    cdef Layout lay_out(self, Samples samples, Options options, Frame frame, bint aligned):
        cdef Request request = self.request(False, options.special)
        cdef Layout layout = Layout.__new__(Layout)
        cdef size_t room = <size_t>-1
        cdef bint reads_all
        if self.frame is None:
            raise TypeError("the tokenizer was never initialised")
        layout.aligned, layout.sequence_count = aligned, samples.sequence_count
        layout.pad, layout.spell = options.pad, self.spell
        layout.set_template(
            frame.templates[2 * samples.sequence_count - 1 - options.add_special_tokens]
        )
        if options.strategy != KEEP_ALL:
            room = options.room_beside(layout.fixed_count)
            reads_all = options.cuts_left or options.overflows or options.split_into_words
            if not reads_all and request.special != ERROR:
                request.limit = room + 1  # one more tells a text that is too long
        request.aligned = aligned
        layout.tokens = self.encode_many(samples.texts, &request, options.threads)
        self.add_rows(layout, samples, options, room, request.limit)
        if aligned:
            if self.offset_rules.contiguous:
                self.offset_rules.close_gaps(layout.tokens)
            if options.split_into_words:
                number_words(layout.tokens)
            if frame.trims or options.split_into_words:
                self.finish_records(layout, samples, frame)
        layout.measure()
        return layout

    cdef int add_rows(
        self, Layout layout, Samples samples, Options options, size_t room, bint limited
    ) except -1:
        cdef Excerpt whole
        cdef size_t sample, even_count = 0
        cdef bint first_is_longer
        cdef Rows totals = None
        if limited and samples.sequence_count == 2:
            totals = self.count_even_pairs(layout, samples, options, room)
        layout.reserve(samples.count)
        for sample in range(samples.count):
            read_sample(layout, samples, sample, &whole)
            if whole.runs[0].count + whole.runs[1].count <= room:
                if layout.count == layout.capacity:
                    layout.reserve(1)
                layout.excerpts[layout.count] = whole
                layout.count += 1
                continue
            first_is_longer = whole.runs[0].count > whole.runs[1].count
            if totals is not None and depends_on_lengths(&whole, options, room):
                first_is_longer = row_size(totals, even_count) > row_size(totals, even_count + 1)
                even_count += 2
            add_cut_rows(layout, &whole, options, room, first_is_longer)
        return 0

    cdef Rows count_even_pairs(self, Layout layout, Samples samples, Options options, size_t room):
        """Count in full the pairs that stopping early left equally long, where that matters."""
        cdef Request request = self.request(False, options.special)
        cdef Excerpt whole
        cdef list texts = []
        cdef size_t sample
        for sample in range(samples.count):
            read_sample(layout, samples, sample, &whole)
            if depends_on_lengths(&whole, options, room):
                texts += samples.texts.owner[sample], samples.texts.owner[samples.count + sample]
        request.only_count = True
        return self.encode_many(Texts(texts), &request, options.threads) if texts else None

    cdef int finish_records(self, Layout layout, Samples samples, Frame frame) except -1:
        """Give each row its own records, since trimming depends on where a window starts."""
        cdef Rows kept = Rows(1)
        cdef size_t row, side, i, first_text, text, total = 0
        cdef const Record* found = <Record*>layout.tokens.items
        cdef Record* records
        cdef Run* run
        cdef bint spares
        for row in range(layout.count):
            total += layout.excerpts[row].runs[0].count + layout.excerpts[row].runs[1].count
        records = <Record*>reallocate(NULL, total, sizeof(Record))
        kept.items, kept.starts[1] = &records.start, total * RECORD
        for row in range(layout.count):
            for side in range(samples.sequence_count):
                run = &layout.excerpts[row].runs[side]
                first_text = samples.first_text(side * samples.count + layout.excerpts[row].sample)
                if run.count:
                    memcpy(records, found + run.start, run.count * sizeof(Record))
                for i in range(run.count if samples.word_starts else 0):
                    records[i].word -= first_text
                for spares in frame.trims:
                    for i in range(run.count):
                        text = first_text + (records[i].word if samples.word_starts else 0)
                        self.offset_rules.trim(
                            records + i,
                            samples.texts.items + text,
                            spares and (i == 0 or records[i].start == 0),
                            frame.mends_trims,
                        )
                run.start = records - <Record*>kept.items
                records += run.count
        layout.tokens = kept
        return 0


cdef inline object either(object value, object other, str names):
    if value is not None and other is not None:
        raise TypeError(f"pass {names}, not both")
    return other if value is None else value


cdef inline int64_t row_size(Rows rows, size_t row) noexcept:
    return rows.starts[row + 1] - rows.starts[row]


cdef void read_sample(Layout layout, Samples samples, size_t sample, Excerpt* whole) noexcept:
    cdef size_t side, start, end, sequence = sample
    whole.sample, whole.runs[1] = sample, Run(0, 0)
    for side in range(samples.sequence_count):
        start = layout.tokens.starts[samples.first_text(sequence)]
        end = layout.tokens.starts[samples.first_text(sequence + 1)]
        if layout.aligned:
            start, end = start // RECORD, end // RECORD
        whole.runs[side] = Run(start, end - start)
        sequence += samples.count


cdef void number_words(Rows rows) noexcept:
    """Make each text one word."""
    cdef size_t row, i
    for row in range(rows.count):
        for i in range(rows.starts[row] // RECORD, rows.starts[row + 1] // RECORD):
            (<Record*>rows.items)[i].word = row


cdef object rows_of(Layout layout, Column column, bint ragged):
    """Return a column as one array, or as a list with an array for each row."""
    if not ragged:
        return layout.array_of(column)
    cdef list rows = []
    cdef size_t row, start = 0
    flat = layout.flat_array_of(column)
    for row in range(layout.count):
        rows.append(flat[start:start + layout.length(row)])
        start += layout.length(row)
    return rows
