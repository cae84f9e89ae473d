/* Gathering strings that lie end to end, with offsets.
 *
 * A morsel takes two passes. The first finds where each string is, and so how many bytes they have
 * in all. The second copies them, once there is memory for them. */
#include "arrow/read.h"
#include "gather/column.h"

/* A short string is copied as a block of this size, without a branch on its length. The excess is
 * overwritten by the next string. */
enum { BLOCK = 32 };

/* The most bytes that an sj_string can hold itself. */
enum { SHORT = sizeof(sj_string) - sizeof(uint32_t) };

/* The bytes of one chunk's strings. */
typedef struct {
    const uint8_t *data;
    uint64_t size;
} buffer;

SJ_INLINE buffer buffer_of(const sj_column *column, size_t width) {
    const uint64_t size = sj_load(column->values, column->offset + column->length, width);
    return (buffer){column->data[0], column->data[0] ? size : 0};
}

/* Returns the bytes in all, or SIZE_MAX if an offset is out of bounds. `strings` may be NULL. */
SJ_INLINE size_t find_body(size_t width, bool one_chunk, const sj_gatherer *self,
                           const sj_locations *locations, sj_stretch stretch,
                           sj_string *restrict strings) {
    sj_take from = sj_take_from(locations, stretch, self->bases, width);
    const uintptr_t only_base = from.bases[0]; /* a copy, which the stores cannot alias */
    from.bases = one_chunk ? &only_base : from.bases;
    const buffer only =
        buffer_of(self->chunks[one_chunk ? stretch.chunk : self->chunk_count].column, width);
    const size_t ahead = stretch.dense ? SJ_BYTES_AHEAD : 0;
    size_t total = 0;
    bool malformed = false;
    for (size_t i = 0; i < stretch.count; i++) {
        sj_prefetch(sj_take_address(!one_chunk, from, i + SJ_LEAD), ahead);
        const char *offsets = sj_take_address(!one_chunk, from, i);
        const uint64_t begin = sj_load(offsets, 0, width), end = sj_load(offsets, 1, width);
        const buffer bytes =
            one_chunk ? only : buffer_of(self->chunks[from.chunks[i]].column, width);
        malformed |= begin > end || end > bytes.size || end - begin > UINT32_MAX;
        total += end - begin;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): `begin` may be faulty, and `data` NULL
        const uint8_t *data = (const uint8_t *)((uintptr_t)bytes.data + begin);
        if (strings)
            strings[i] = (sj_string){(uint32_t)(end - begin), end + BLOCK <= bytes.size, data};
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
        const bool is_short = found.size <= SHORT;
        if (found.can_overread)
            memcpy((char *)string + sizeof found.size, is_short ? found.data : own, SHORT);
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

SJ_INLINE const uint8_t *text_of(bool packed, const sj_string *string) {
    const uint8_t *own = (const uint8_t *)string + sizeof string->size, *data = string->data;
    __asm__("" : "+r"(data)); /* or the compiler would branch, and often be wrong */
    return packed && string->size <= SHORT ? own : data;
}

/* `to` has BLOCK bytes to spare. */
SJ_INLINE void copy_string(uint8_t *to, const uint8_t *text, size_t size, bool can_overread) {
    enum { LONGEST_INLINE = 8 * BLOCK, WRITTEN_AHEAD = 1024 };
    sj_prefetch(to, WRITTEN_AHEAD);
    if (SJ_UNLIKELY(!can_overread || size > LONGEST_INLINE)) {
        if (size)
            memcpy(to, text, size);
        return;
    }
    memcpy(to, text, BLOCK);
    for (size_t done = BLOCK; SJ_UNLIKELY(done < size); done += BLOCK)
        memcpy(to + done, text + done, BLOCK);
}

/* Where the next string of an output chunk goes. */
typedef struct {
    char *offset;
    uint8_t *data;
    size_t at;
} writer;

/* `strings` has SJ_LEAD elements to spare. */
SJ_INLINE void copy_listed(size_t width, bool packed, const sj_string *strings, size_t n,
                           writer *out) {
    writer to = *out;
    for (size_t i = 0; i < n; i++) {
        const sj_string *next = &strings[i + SJ_LEAD / 2];
        const size_t size = strings[i].size;

        const uint8_t *later = text_of(packed, next);
        sj_prefetch(later, 0);
        sj_prefetch(later, sj_min(next->size, SJ_LINE));
        copy_string(to.data + to.at, text_of(packed, &strings[i]), size,
                    (packed & (size <= SHORT)) | (strings[i].can_overread != 0));
        to.at += size;
        sj_store(to.offset, i, width, to.at);
    }
    *out = (writer){to.offset + n * width, to.data, to.at};
}

/* A dense stretch of one chunk is read in order, so its strings need not be listed first. */
static bool is_read_directly(sj_stretch stretch) {
    return stretch.dense && stretch.chunk != SJ_MISS;
}

SJ_INLINE void copy_directly(size_t width, const sj_gatherer *self, const sj_locations *locations,
                             sj_stretch stretch, writer *out) {
    const sj_take from = sj_take_from(locations, stretch, self->bases, width);
    const buffer bytes = buffer_of(self->chunks[stretch.chunk].column, width);
    const uintptr_t base = from.bases[0];
    const sj_take offsets_of = {&base, NULL, from.rows, width, width};
    writer to = *out;
    for (size_t i = 0; i < stretch.count; i++) {
        const char *offsets = sj_take_address(false, offsets_of, i);
        const uint64_t begin = sj_load(offsets, 0, width), end = sj_load(offsets, 1, width);
        sj_prefetch(bytes.data, begin + SJ_BYTES_AHEAD);
        if (bytes.data)
            copy_string(to.data + to.at, bytes.data + begin, end - begin,
                        end + BLOCK <= bytes.size);
        to.at += end - begin;
        sj_store(to.offset, i, width, to.at);
    }
    *out = (writer){to.offset + stretch.count * width, to.data, to.at};
}

/* Strings that are to become the output's rows from `first` on. */
typedef struct {
    const sj_string *strings;
    size_t count, bytes, first;
    bool packed;
    const sj_locations *locations; /* NULL: all are listed, and none is read directly */
} string_list;

SJ_INLINE void copy_body(size_t width, const sj_gatherer *self, string_list list, writer *out) {
    const sj_locations *locations = list.locations;
    if (list.packed)
        copy_listed(width, true, list.strings, list.count, out);
    else if (!locations)
        copy_listed(width, false, list.strings, list.count, out);
    for (size_t s = 0; locations && s < locations->stretch_count; s++) {
        const sj_stretch stretch = locations->stretches[s];
        if (is_read_directly(stretch))
            copy_directly(width, self, locations, stretch, out);
        else
            copy_listed(width, false, list.strings + stretch.first, stretch.count, out);
    }
}

static sj_output_chunk *make_chunk(sj_gatherer *self, string_list list) {
    /* A chunk's offset applies to its validity too, whose bytes it shares with its neighbours. */
    const size_t width = self->storage.width, skipped = list.first % 8, n = list.count;
    const size_t head = sj_round_up(sizeof(sj_output_chunk), SJ_LINE);
    const size_t offset_bytes = sj_round_up((skipped + n + 1) * width, SJ_LINE);
    const size_t size = head + offset_bytes + list.bytes + BLOCK;
    char *block =
        sj_gatherer_allocate(self, size, size / sj_max(n, 1) * (self->rows - list.first - n));
    if (!block)
        return NULL;
    sj_output_chunk *chunk = (sj_output_chunk *)block;
    char *offsets = memset(block + head, 0, (skipped + 1) * width);
    uint8_t *data = (uint8_t *)offsets + offset_bytes;
    const uint8_t *validity = self->whole.validity ? self->whole.validity + list.first / 8 : NULL;
    *chunk = (sj_output_chunk){
        NULL, {self->whole.format, n, offsets, validity, skipped, .data = &chunk->data}, data};
    writer out = {offsets + (skipped + 1) * width, data};
    if (width == 4)
        copy_body(4, self, list, &out);
    else
        copy_body(8, self, list, &out);
    return chunk;
}

/* 32-bit offsets reach only 2 GB, so a morsel of very long strings makes several chunks. */
static size_t most_chunk_bytes(const sj_gatherer *self) {
    return self->storage.width == 4 ? INT32_MAX : SIZE_MAX;
}

static void make_chunks(sj_gatherer *self, string_list rest) {
    const size_t most_bytes = most_chunk_bytes(self);
    sj_output_chunk **link = &self->morsel_chunks[rest.first / SJ_GATHER_MORSEL];
    while (rest.count && sj_job_alive(&self->team->job)) {
        string_list part = rest;
        while (part.bytes > most_bytes && part.count > 1)
            part.bytes -= part.strings[--part.count].size;
        if (!(*link = make_chunk(self, part)))
            return;
        link = &(*link)->next;
        rest = (string_list){rest.strings + part.count, rest.count - part.count,
                             rest.bytes - part.bytes, rest.first + part.count, rest.packed};
    }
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
    make_chunks(gatherer, (string_list){strings, count, bytes, first, true});
}

/* Returns the bytes in all. */
static size_t list_strings(const sj_gatherer *self, const sj_locations *locations, bool all,
                           sj_string *strings) {
    size_t bytes = 0;
    for (size_t s = 0; s < locations->stretch_count; s++) {
        const sj_stretch stretch = locations->stretches[s];
        bytes += !all && is_read_directly(stretch)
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
    const bool is_split = bytes > most_chunk_bytes(gatherer);
    if (is_split)
        list_strings(gatherer, locations, true, strings);
    make_chunks(gatherer, (string_list){strings, locations->count, bytes, first, false,
                                        is_split ? NULL : locations});
}
