/* Finding and checking the strings that are to be gathered. */
#include "gather/strings.h"

#include "arrow/read.h"

/* Returns the bytes in all, or SIZE_MAX if an offset is out of bounds. `strings` may be NULL. */
SJ_INLINE size_t find_body(size_t width, bool one_chunk, const sj_gatherer *self,
                           const sj_locations *locations, sj_stretch stretch,
                           sj_string *restrict strings) {
    sj_take from = sj_take_from(locations, stretch, self->bases, width);
    const uintptr_t only_base = from.bases[0]; /* a copy, which the stores cannot alias */
    from.bases = one_chunk ? &only_base : from.bases;
    const sj_text_buffer only = sj_text_buffer_of(
        self->chunks[one_chunk ? stretch.chunk : self->chunk_count].column, width);
    const size_t ahead = stretch.dense ? SJ_BYTES_AHEAD : 0;
    size_t total = 0;
    bool malformed = false;
    for (size_t i = 0; i < stretch.count; i++) {
        sj_prefetch(sj_take_address(!one_chunk, from, i + SJ_LEAD), ahead);
        const char *offsets = sj_take_address(!one_chunk, from, i);
        const uint64_t begin = sj_load(offsets, 0, width), end = sj_load(offsets, 1, width);
        const sj_text_buffer bytes =
            one_chunk ? only : sj_text_buffer_of(self->chunks[from.chunks[i]].column, width);
        malformed |= begin > end || end > bytes.size || end - begin > UINT32_MAX;
        total += end - begin;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): `begin` may be faulty, and `data` NULL
        const uint8_t *data = (const uint8_t *)((uintptr_t)bytes.data + begin);
        if (strings)
            strings[i] =
                (sj_string){(uint32_t)(end - begin), end + SJ_STRING_BLOCK <= bytes.size, data};
    }
    return malformed ? SIZE_MAX : total;
}

/* Fails the job if the strings are malformed. */
SJ_INLINE size_t find_strings(const sj_gatherer *self, const sj_locations *locations,
                              sj_stretch stretch, sj_string *strings) {
    const bool narrow = self->storage.width == 4, one_chunk = stretch.chunk != SJ_MISS;
    const size_t bytes = narrow && one_chunk ? find_body(4, true, self, locations, stretch, strings)
                         : narrow    ? find_body(4, false, self, locations, stretch, strings)
                         : one_chunk ? find_body(8, true, self, locations, stretch, strings)
                                     : find_body(8, false, self, locations, stretch, strings);
    if (bytes == SIZE_MAX)
        sj_gatherer_fail(self, "is malformed: an offset is out of bounds");
    return bytes;
}

void sj_find_strings_to_pack(const sj_gatherer *gatherer, const sj_locations *locations,
                             sj_stretch stretch, sj_string *strings) {
    if (find_strings(gatherer, locations, stretch, strings) == SIZE_MAX)
        return;
    for (sj_string *string = strings; string < strings + stretch.count; string++) {
        const sj_string found = *string;
        const uint8_t *own = (uint8_t *)&found + sizeof found.size;
        const bool is_short = found.size <= SJ_SHORT_STRING;
        if (found.can_overread)
            memcpy((char *)string + sizeof found.size, is_short ? found.data : own,
                   SJ_SHORT_STRING);
        else if (is_short && found.size)
            memcpy((char *)string + sizeof found.size, found.data, found.size);
    }
}

double sj_mean_string_bytes(const sj_gatherer *gatherer) {
    const size_t width = gatherer->storage.width;
    double rows = 0, bytes = 0;
    for (size_t i = 0; i < gatherer->chunk_count; i++) {
        const sj_column *chunk = gatherer->chunks[i].column;
        rows += (double)chunk->length;
        if (chunk->length)
            bytes += (double)sj_code_at(chunk->values, chunk->offset + chunk->length, width) -
                     (double)sj_code_at(chunk->values, chunk->offset, width);
    }
    return rows > 0 ? bytes / rows : 0;
}

size_t sj_string_bytes(const sj_gatherer *gatherer, const sj_locations *locations) {
    size_t bytes = 0;
    for (size_t s = 0; s < locations->stretch_count; s++)
        bytes += find_strings(gatherer, locations, locations->stretches[s], NULL);
    return bytes;
}

sj_string *sj_strings_allocate(size_t count, sj_arena *arena) {
    sj_string *strings = sj_arena_allocate(arena, (count + SJ_LEAD) * sizeof *strings);
    if (strings)
        memset(strings + count, 0, SJ_LEAD * sizeof *strings);
    return strings;
}

void sj_copy_packed_strings(sj_gatherer *gatherer, const sj_string *strings, size_t count,
                            size_t first) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += strings[i].size;
    sj_make_string_chunks(gatherer, (sj_string_list){strings, count, bytes, first, true});
}

/* Returns the bytes in all. */
static size_t list_strings(const sj_gatherer *self, const sj_locations *locations, bool all,
                           sj_string *strings) {
    size_t bytes = 0;
    for (size_t s = 0; s < locations->stretch_count; s++) {
        const sj_stretch stretch = locations->stretches[s];
        bytes += !all && sj_is_read_directly(stretch)
                     ? find_strings(self, locations, stretch, NULL)
                     : find_strings(self, locations, stretch, strings + stretch.first);
    }
    return bytes;
}

void sj_gather_strings(sj_gatherer *gatherer, const sj_locations *locations, size_t first,
                       sj_thread *thread) {
    sj_arena_reset(&thread->scratch);
    sj_string *strings = sj_strings_allocate(locations->count, &thread->scratch);
    if (!strings)
        return;
    const size_t bytes = list_strings(gatherer, locations, false, strings);
    const bool is_split = bytes > sj_most_chunk_bytes(gatherer);
    if (is_split)
        list_strings(gatherer, locations, true, strings);
    sj_make_string_chunks(gatherer, (sj_string_list){strings, locations->count, bytes, first, false,
                                                     is_split ? NULL : locations});
}
