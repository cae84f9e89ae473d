/* Gathering strings that lie end to end, with offsets.
 *
 * A morsel takes two passes. The first finds where each string is, and so how many bytes they have
 * in all (strings.c). The second copies them, once there is memory for them (string_chunks.c). */
#pragma once

#include "gather/column.h"

/* A short string is copied as a block of up to this size, without a branch on its length. The
 * excess is overwritten by the next string. */
enum { SJ_STRING_BLOCK = 64 };

/* A string that is to be copied. In a packed row, a short one lies in place of the last two fields.
 */
typedef struct {
    uint32_t size;
    uint32_t can_overread; /* whole blocks may be read, even past its end */
    const uint8_t *data;
} sj_string;

enum { SJ_SHORT_STRING = sizeof(sj_string) - sizeof(uint32_t) };

/* Gathers the located rows, as the output's rows from `first` on. It resets the thread's scratch.
 */
void sj_gather_strings(sj_gatherer *gatherer, const sj_locations *locations, size_t first,
                       sj_thread *thread);

/* The two passes for packed rows. The second takes an array from sj_strings_allocate. */
void sj_find_strings_to_pack(const sj_gatherer *gatherer, const sj_locations *locations,
                             sj_stretch stretch, sj_string *strings);
void sj_copy_packed_strings(sj_gatherer *gatherer, const sj_string *strings, size_t count,
                            size_t first);
sj_string *sj_strings_allocate(size_t count, sj_arena *arena);

double sj_mean_string_bytes(const sj_gatherer *gatherer);
size_t sj_string_bytes(const sj_gatherer *gatherer, const sj_locations *locations);

/* ---- Between the passes ---- */

/* The bytes of one chunk's strings. */
typedef struct {
    const uint8_t *data;
    uint64_t size;
} sj_text_buffer;

SJ_INLINE sj_text_buffer sj_text_buffer_of(const sj_column *column, size_t width) {
    const uint64_t size = sj_load(column->values, column->offset + column->length, width);
    return (sj_text_buffer){column->data[0], column->data[0] ? size : 0};
}

/* A dense stretch of one chunk is read in order, so its strings need not be listed first. */
SJ_INLINE bool sj_is_read_directly(sj_stretch stretch) {
    return stretch.dense && stretch.chunk != SJ_MISS;
}

/* Strings that are to become the output's rows from `first` on. */
typedef struct {
    const sj_string *strings; /* with SJ_LEAD elements to spare */
    size_t count, bytes, first;
    bool packed;
    const sj_locations *locations; /* NULL: all are listed, and none is read directly */
} sj_string_list;

/* 32-bit offsets reach only 2 GB, so a morsel of very long strings makes several chunks. All of its
 * strings must then be listed. */
SJ_INLINE size_t sj_most_chunk_bytes(const sj_gatherer *gatherer) {
    return gatherer->storage.width == 4 ? INT32_MAX : SIZE_MAX;
}

void sj_make_string_chunks(sj_gatherer *gatherer, sj_string_list list);
