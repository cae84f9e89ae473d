/* Gathering columns from packed rows.
 *
 * The fields take turns on a block of rows, which stays in L1 meanwhile. Each prefetches its share
 * of the next block, so that memory is kept busy throughout. */
#include "gather/pack.h"

enum { BLOCK_ROWS = SJ_LEAD };

static void prefetch_rows(const sj_packed *packed, const uint32_t *rows, size_t n) {
    const size_t stride = packed->stride;
    const char *bytes = packed->bytes;
    if (stride <= SJ_LINE && (stride & (stride - 1)) == 0)
        for (size_t i = 0; i < n; i++)
            sj_prefetch(bytes, rows[i] * stride);
    else
        for (size_t i = 0; i < n; i++) {
            for (size_t line = 0; line < stride; line += SJ_LINE)
                sj_prefetch(bytes, rows[i] * stride + line);
            sj_prefetch(bytes, rows[i] * stride + stride - 1);
        }
}

/* Whether a field goes straight to the output. The others are finished from scratch memory. */
static bool is_final(const sj_packed_field *field) {
    return field->column && !sj_has_offsets(field->column);
}

/* to[] has, for each field, where its values for the morsel go. */
static void take_fields(const sj_packed *packed, const sj_locations *locations, char *const *to,
                        const sj_primitives *simd) {
    const size_t count = locations->count, block = packed->stride ? BLOCK_ROWS : count;
    const size_t share = sj_divide_up(BLOCK_ROWS, sj_max(packed->field_count, 1));
    for (size_t done = 0; done < count; done += block) {
        const size_t n = sj_min(count - done, block);
        const uint32_t *rows = locations->rows + done;
        for (size_t f = 0; f < packed->field_count; f++) {
            const sj_packed_field *field = &packed->fields[f];
            if (packed->stride && f * share < BLOCK_ROWS)
                prefetch_rows(packed, rows + n + f * share, sj_min(share, BLOCK_ROWS - f * share));
            const uintptr_t base = (uintptr_t)packed->bytes + field->at;
            const sj_take from = {
                &base,         NULL,
                rows,          field->width,
                field->stride, .streaming = is_final(field) && field->column->streaming};
            simd->take(&from, n, to[f] + done * field->width);
        }
    }
}

/* Collects one bit of each of n bytes, which are followed by enough to make a multiple of 8. */
static void extract_flag(const char *bytes, size_t n, unsigned bit, uint8_t *to) {
    for (size_t i = 0; 8 * i < n; i++) {
        const uint64_t lowest = sj_load(bytes, i, 8) >> bit & UINT64_C(0x0101010101010101);
        to[i] = (uint8_t)(lowest * UINT64_C(0x0102040810204080) >> 56);
    }
}

static char *place_for(const sj_packed_field *field, size_t first, size_t count, sj_arena *arena) {
    if (is_final(field))
        return (char *)field->column->whole.values + first * field->width;
    if (field->column)
        return (char *)sj_strings_allocate(count, arena);
    char *flags = sj_arena_allocate(arena, count + 8);
    if (flags)
        memset(flags + count, 0, 8);
    return flags;
}

void sj_gather_packed(const sj_packed *packed, const sj_locations *locations, size_t first,
                      sj_thread *thread) {
    const size_t count = locations->count;
    sj_arena_reset(&thread->scratch);
    char **to = sj_arena_allocate(&thread->scratch, packed->field_count * sizeof *to);
    if (!to)
        return;
    for (size_t f = 0; f < packed->field_count; f++)
        if (!(to[f] = place_for(&packed->fields[f], first, count, &thread->scratch)))
            return;
    take_fields(packed, locations, to, thread->output.sink->simd);
    for (size_t f = 0; f < packed->flag_count; f++) {
        const sj_column *whole = &packed->flags[f].column->whole;
        const void *bits = packed->flags[f].of_validity ? whole->validity : whole->values;
        extract_flag(to[packed->value_count + f / 8], count, f % 8, (uint8_t *)bits + first / 8);
    }
    for (size_t f = 0; f < packed->value_count; f++)
        if (!is_final(&packed->fields[f]))
            sj_copy_packed_strings(packed->fields[f].column, (sj_string *)to[f], count, first);
}
