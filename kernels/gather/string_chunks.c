/* Copying strings that have been found into chunks of the output. */
#include "arrow/read.h"
#include "gather/strings.h"

enum { LONGEST_IN_BLOCKS = 512, WRITTEN_AHEAD = 1024 };

/* Where the next string of a chunk goes. Its text is written through the cache: putting whole lines
 * together for streaming costs more than it saves. */
typedef struct {
    const sj_gatherer *column;
    uint8_t *data; /* with SJ_STRING_BLOCK bytes to spare */
    size_t total;
    char *offset; /* where the end of the string goes */
    size_t width;
} writer;

/* The offset is stored as 8 bytes, whatever its width. The next one overwrites the excess. */
SJ_INLINE void add_string(size_t block, writer *to, const uint8_t *text, size_t size,
                          bool can_overread) {
    uint8_t *place = to->data + to->total;
    to->total += size;
    sj_store(to->offset, 0, sizeof(uint64_t), to->total);
    to->offset += to->width;
    if (SJ_UNLIKELY(!can_overread || size > LONGEST_IN_BLOCKS)) {
        if (size)
            memcpy(place, text, size);
        return;
    }
    size_t done = 0;
    do {
        sj_prefetch(place, done + WRITTEN_AHEAD);
        memcpy(place + done, text + done, block);
        done += block;
    } while (SJ_UNLIKELY(done < size));
}

SJ_INLINE const uint8_t *text_of(bool packed, const sj_string *string) {
    const uint8_t *own = (const uint8_t *)string + sizeof string->size, *data = string->data;
    __asm__("" : "+r"(data)); /* or the compiler would branch, and often be wrong */
    return packed && string->size <= SJ_SHORT_STRING ? own : data;
}

SJ_INLINE void add_listed(size_t block, bool packed, const sj_string *strings, size_t n,
                          writer *out) {
    const size_t lead = block < SJ_LINE ? SJ_LEAD / 2 : SJ_LEAD / 8;
    writer to = *out;
    for (size_t i = 0; i < n; i++) {
        const sj_string *next = &strings[i + lead];
        const uint8_t *later = text_of(packed, next);
        const size_t size = strings[i].size;
        const size_t reach = block < SJ_LINE ? sj_clamp(next->size, block, SJ_LINE)
                                             : sj_min(next->size, LONGEST_IN_BLOCKS);
        for (size_t at = 0; at < reach; at += SJ_LINE)
            sj_prefetch(later, at);
        sj_prefetch(later, sj_round_up(reach, block) - 1);
        add_string(block, &to, text_of(packed, &strings[i]), size,
                   (packed & (size <= SJ_SHORT_STRING)) | (strings[i].can_overread != 0));
    }
    *out = to;
}

SJ_INLINE void add_directly(size_t block, size_t width, const sj_locations *locations,
                            sj_stretch stretch, writer *out) {
    const sj_gatherer *column = out->column;
    const sj_text_buffer text = sj_text_buffer_of(column->chunks[stretch.chunk].column, width);
    const uintptr_t base = column->bases[stretch.chunk];
    const sj_take from = {&base, NULL, locations->rows + stretch.first, width, width};
    static const uint8_t NONE[1];
    const uint8_t *data = text.data ? text.data : NONE;
    writer to = *out;
    for (size_t i = 0; i < stretch.count; i++) {
        const char *offsets = sj_take_address(false, from, i);
        const uint64_t begin = sj_load(offsets, 0, width), end = sj_load(offsets, 1, width);
        sj_prefetch(data, begin + SJ_BYTES_AHEAD);
        add_string(block, &to, data + begin, end - begin, end + SJ_STRING_BLOCK <= text.size);
    }
    *out = to;
}

SJ_INLINE void add_all(size_t block, sj_string_list list, writer *out) {
    const sj_locations *locations = list.locations;
    if (list.packed)
        add_listed(block, true, list.strings, list.count, out);
    else if (!locations)
        add_listed(block, false, list.strings, list.count, out);
    for (size_t s = 0; locations && s < locations->stretch_count; s++) {
        const sj_stretch stretch = locations->stretches[s];
        if (!sj_is_read_directly(stretch))
            add_listed(block, false, list.strings + stretch.first, stretch.count, out);
        else if (out->width == 4)
            add_directly(block, 4, locations, stretch, out);
        else
            add_directly(block, 8, locations, stretch, out);
    }
}

/* A block that holds most strings spares a branch, but a longer one reads lines in vain. */
static void copy_strings(sj_string_list list, writer out) {
    if (list.bytes <= 10 * list.count)
        add_all(16, list, &out);
    else if (list.bytes <= SJ_LINE * list.count)
        add_all(32, list, &out);
    else
        add_all(SJ_STRING_BLOCK, list, &out);
}

static sj_output_chunk *make_chunk(sj_gatherer *self, sj_string_list list) {
    /* A chunk's offset applies to its validity too, whose bytes it shares with its neighbours. */
    const size_t width = self->storage.width, skipped = list.first % 8, n = list.count;
    const size_t head = sj_round_up(sizeof(sj_output_chunk), SJ_LINE);
    const size_t offset_bytes = sj_round_up((skipped + n + 2) * width, SJ_LINE);
    const size_t size = head + offset_bytes + list.bytes + SJ_STRING_BLOCK;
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
    copy_strings(list, (writer){self, data, 0, offsets + (skipped + 1) * width, width});
    return chunk;
}

void sj_make_string_chunks(sj_gatherer *gatherer, sj_string_list list) {
    sj_output_chunk **link = &gatherer->morsel_chunks[list.first / SJ_GATHER_MORSEL];
    while (list.count && sj_job_alive(&gatherer->team->job)) {
        sj_string_list part = list;
        while (part.bytes > sj_most_chunk_bytes(gatherer) && part.count > 1)
            part.bytes -= part.strings[--part.count].size;
        if (!(*link = make_chunk(gatherer, part)))
            return;
        link = &(*link)->next;
        list = (sj_string_list){list.strings + part.count, list.count - part.count,
                                list.bytes - part.bytes, list.first + part.count, list.packed};
    }
}
