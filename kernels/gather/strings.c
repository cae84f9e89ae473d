/* Gathering strings that lie end to end, with offsets.
 *
 * A morsel takes two passes. The first finds where each string is, and so how many bytes they have
 * in all. The second copies them, once there is memory for them. */
#include "gather/column.h"

/* A short string is copied as a block of this size, without a branch on its length. The excess is
 * overwritten by the next string. */
enum { BLOCK = 32 };

typedef struct {
    const uint8_t *data;
    uint32_t size;
    bool can_overread; /* whole blocks may be read, even past its end */
} string;

/* The bytes of one chunk's strings. */
typedef struct {
    const uint8_t *data;
    uint64_t size;
} buffer;

SJ_INLINE buffer buffer_of(const sj_column *column, size_t width) {
    return (buffer){column->data[0],
                    sj_load(column->values, column->offset + column->length, width)};
}

/* Returns the bytes in all, or SIZE_MAX if an offset is out of bounds. `strings` may be NULL. */
SJ_INLINE size_t find_body(size_t width, bool one_chunk, const sj_gatherer *self,
                           const sj_locations *locations, string *restrict strings) {
    const sj_take from = sj_take_from(locations, 0, self->bases, width, width);
    const buffer only =
        buffer_of(self->chunks[one_chunk ? locations->chunk : self->chunk_count].column, width);
    size_t total = 0;
    bool malformed = false;
    for (size_t i = 0; i < locations->count; i++) {
        __builtin_prefetch(sj_take_address(!one_chunk, from, i + SJ_LEAD));
        const char *offsets = sj_take_address(!one_chunk, from, i);
        const uint64_t begin = sj_load(offsets, 0, width), end = sj_load(offsets, 1, width);
        const buffer bytes =
            one_chunk ? only : buffer_of(self->chunks[from.chunks[i]].column, width);
        const bool faulty = begin > end || end > bytes.size || end - begin > UINT32_MAX ||
                            (!bytes.data && end > begin);
        malformed |= faulty;
        total += end - begin;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): `begin` may be faulty, and `data` NULL
        const uint8_t *data = (const uint8_t *)((uintptr_t)bytes.data + begin);
        if (strings)
            strings[i] = (string){data,

                                  (uint32_t)(end - begin), end + BLOCK <= bytes.size};
    }
    return malformed ? SIZE_MAX : total;
}

SJ_INLINE size_t find_strings(const sj_gatherer *self, const sj_locations *locations,
                              string *strings) {
    if (self->storage.width == 4)
        return locations->one_chunk ? find_body(4, true, self, locations, strings)
                                    : find_body(4, false, self, locations, strings);
    return locations->one_chunk ? find_body(8, true, self, locations, strings)
                                : find_body(8, false, self, locations, strings);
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
    const size_t bytes = find_strings(gatherer, locations, NULL);
    return bytes == SIZE_MAX ? 0 : bytes;
}

/* `to` has BLOCK bytes to spare, and `strings` has SJ_LEAD elements to spare. */
SJ_INLINE void copy_body(size_t width, const string *strings, size_t n, void *offsets,
                         uint8_t *to) {
    enum { LONGEST_INLINE = 8 * BLOCK };
    size_t at = 0;
    for (size_t i = 0; i < n; i++) {
        const string next = strings[i + SJ_LEAD / 2], one = strings[i];
        sj_prefetch(next.data, 0);
        sj_prefetch(next.data, sj_min(next.size, SJ_LINE));
        sj_store(offsets, i, width, at);
        if (SJ_UNLIKELY(!one.can_overread || one.size > LONGEST_INLINE)) {
            if (one.size)
                memcpy(to + at, one.data, one.size);
        } else {
            memcpy(to + at, one.data, BLOCK);
            for (size_t done = BLOCK; done < one.size; done += BLOCK)
                memcpy(to + at + done, one.data + done, BLOCK);
        }
        at += one.size;
    }
    sj_store(offsets, n, width, at);
}

/* Makes a chunk of n strings with `bytes` in all, the output's rows from `first` on. */
static sj_output_chunk *make_chunk(sj_gatherer *self, const string *strings, size_t n, size_t bytes,
                                   size_t first) {
    /* A chunk's offset applies to its validity too, whose bytes it shares with its neighbours. */
    const size_t width = self->storage.width, skipped = first % 8;
    const size_t head = sj_round_up(sizeof(sj_output_chunk), SJ_LINE);
    const size_t offset_bytes = sj_round_up((skipped + n + 1) * width, SJ_LINE);
    const size_t size = head + offset_bytes + bytes + BLOCK;
    char *block = sj_gatherer_allocate(self, size, size / sj_max(n, 1) * (self->rows - first - n));
    if (!block)
        return NULL;
    sj_output_chunk *chunk = (sj_output_chunk *)block;
    char *offsets = memset(block + head, 0, skipped * width);
    uint8_t *data = (uint8_t *)offsets + offset_bytes;
    const uint8_t *validity = self->whole.validity ? self->whole.validity + first / 8 : NULL;
    *chunk = (sj_output_chunk){
        NULL, {self->whole.format, n, offsets, validity, skipped, .data = &chunk->data}, data};
    if (width == 4)
        copy_body(4, strings, n, offsets + skipped * width, data);
    else
        copy_body(8, strings, n, offsets + skipped * width, data);
    return chunk;
}

void sj_gather_strings(sj_gatherer *gatherer, const sj_locations *locations, size_t first,
                       sj_thread *thread) {
    const size_t count = locations->count;
    sj_arena_reset(&thread->scratch);
    string *strings = sj_arena_allocate(&thread->scratch, (count + SJ_LEAD) * sizeof *strings);
    if (!strings)
        return;
    memset(strings + count, 0, SJ_LEAD * sizeof *strings);
    size_t bytes_left = find_strings(gatherer, locations, strings);
    if (bytes_left == SIZE_MAX) {
        sj_gatherer_fail(gatherer, "is malformed: an offset is out of bounds");
        return;
    }
    /* 32-bit offsets reach only 2 GB, so a morsel of very long strings makes several chunks. */
    const size_t most_bytes = gatherer->storage.width == 4 ? INT32_MAX : SIZE_MAX;
    sj_output_chunk **link = &gatherer->morsel_chunks[first / SJ_GATHER_MORSEL];
    for (size_t done = 0; done < count && sj_job_alive(&gatherer->team->job);) {
        size_t n = count - done, bytes = bytes_left;
        while (bytes > most_bytes)
            bytes -= strings[done + --n].size;
        if (!(*link = make_chunk(gatherer, strings + done, n, bytes, first + done)))
            return;
        link = &(*link)->next;
        bytes_left -= bytes;
        done += n;
    }
}
