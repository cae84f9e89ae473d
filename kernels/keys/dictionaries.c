/* Encoding a dictionary's entries once, instead of again for each row that picks them. */
#include "keys/encode.h"

/* One thread encodes the entries while all share the rows, so a dictionary is encoded only if each
 * thread has more than this many rows for each entry. */
enum { LEAST_ROWS_PER_ENTRY = 2 };

/* Returns the word of each entry, or NULL if an entry is faulty. The rows are then encoded one by
 * one, since a faulty entry is an error only if a row picks it. */
static const uint64_t *encode_entries(const sj_codec *codec, const sj_field *field, sj_side side,
                                      const sj_column *dictionary, sj_arena *arena) {
    const sj_source entries = {.input = &(sj_input){dictionary, 1, 1}};
    uint64_t *words = sj_arena_allocate(arena, dictionary->length * sizeof *words);
    sj_value values[SJ_BATCH];
    sj_slice slice;
    if (!words)
        return NULL;
    for (size_t first = 0; first < dictionary->length; first += SJ_BATCH) {
        const size_t n = sj_min(dictionary->length - first, SJ_BATCH);
        sj_slice_open(&slice, &field->types[side], &entries, 0, (sj_chunk_range){0, first, n});
        sj_slice_values(&slice, values);
        if (slice.fault)
            return NULL;
        sj_encode_values(codec, field, values, n, words + first);
    }
    return words;
}

/* Returns the words of each chunk's dictionary, with NULL for those left unencoded. Consecutive
 * chunks that share a dictionary share its words. */
static const uint64_t **encode_column(const sj_codec *codec, const sj_field *field, sj_side side,
                                      unsigned threads, sj_arena *arena) {
    const sj_source *source = &codec->sources[side];
    const size_t chunks = source->input->chunks, column = field->column;
    const sj_layout layout = field->types[side].values.layout;
    const uint64_t **by_chunk = sj_arena_zeroed(arena, chunks * sizeof *by_chunk);
    if (!by_chunk)
        return NULL;
    for (size_t first = 0, end = 1; first < chunks; first = end++) {
        const sj_column *dictionary = sj_innermost(sj_source_column(source, first, column));
        while (end < chunks &&
               sj_same_dictionary(dictionary, sj_innermost(sj_source_column(source, end, column)),
                                  layout))
            end++;
        const size_t rows = source->starts[end] - source->starts[first];
        if (dictionary->length >= rows / threads / LEAST_ROWS_PER_ENTRY)
            continue;
        const uint64_t *words = encode_entries(codec, field, side, dictionary, arena);
        for (size_t chunk = first; chunk < end; chunk++)
            by_chunk[chunk] = words;
    }
    return by_chunk;
}

void sj_encode_dictionaries(sj_codec *codec, sj_side side, unsigned threads, sj_arena *arena) {
    for (sj_field *field = codec->fields; field < codec->fields + codec->count; field++)
        if (field->form != SJ_FORM_WORDS && field->types[side].levels && !codec->records)
            field->dictionary_words[side] = encode_column(codec, field, side, threads, arena);
}
