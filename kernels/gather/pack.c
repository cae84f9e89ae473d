/* Laying out the packed rows, and filling them. unpack.c reads them. */
#include "gather/pack.h"

/* A packed row may be this much larger than the row was. The join's table, which is freed by now,
 * took about as much for each row. */
enum { SPARE_BYTES = 16 };

static void add_value(sj_packed *self, sj_gatherer *column) {
    self->values[self->value_count++] = (sj_packed_field){column, .at = self->stride};
    self->stride += sj_packed_width(column);
}

/* A string with offsets is packed only while there is room, since a short one grows. */
static size_t place_values(sj_packed *self, sj_gatherer *const *columns, size_t count) {
    size_t room = SPARE_BYTES;
    for (size_t c = 0; c < count; c++) {
        const size_t width = columns[c]->output->storage.width;
        room += width + (sj_has_offsets(columns[c]) ? (size_t)sj_mean_string_bytes(columns[c]) : 0);
        columns[c]->is_packed = sj_has_fixed_width(columns[c]->output->storage) ||
                                columns[c]->output->storage.layout == SJ_LAYOUT_BITS;
        if (sj_has_fixed_width(columns[c]->output->storage))
            add_value(self, columns[c]);
    }
    for (size_t c = 0; c < count; c++)
        if (sj_has_offsets(columns[c]) && self->stride + sizeof(sj_string) <= room) {
            columns[c]->is_packed = true;
            add_value(self, columns[c]);
        }
    return room;
}

static void place_flags(sj_packed *self, sj_gatherer *const *columns, size_t count) {
    size_t bit = 8 * self->stride;
    for (size_t c = 0; c < count; c++) {
        if (columns[c]->is_packed && columns[c]->has_nulls)
            self->flags[self->flag_count++] = (sj_packed_field){columns[c], bit++, true};
        if (columns[c]->output->storage.layout == SJ_LAYOUT_BITS)
            self->flags[self->flag_count++] = (sj_packed_field){columns[c], bit++, false};
    }
    self->stride = sj_divide_up(bit, 8);
}

/* A row that straddles two cache lines takes twice as long to fetch, so it is padded if it can be.
 */
static size_t padded_stride(size_t bytes, size_t room) {
    size_t unit = sj_min((size_t)1 << sj_bit_width(bytes - 1), SJ_LINE);
    while (unit > sizeof(uint32_t) && sj_round_up(bytes, unit) > room)
        unit /= 2;
    return sj_round_up(bytes, sj_max(unit, sizeof(uint32_t)));
}

SJ_INLINE void spread_body(size_t width, const char *values, size_t n, size_t stride, char *to) {
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++)
        memcpy(to + i * stride, values + i * width, width);
}

static void spread(size_t width, const char *values, size_t n, size_t stride, char *to) {
    if (width == 16)
        spread_body(16, values, n, stride, to);
    else if (width == 8)
        spread_body(8, values, n, stride, to);
    else if (width == 4)
        spread_body(4, values, n, stride, to);
    else if (width == 2)
        spread_body(2, values, n, stride, to);
    else if (width == 1)
        spread_body(1, values, n, stride, to);
    else
        spread_body(width, values, n, stride, to);
}

/* Rows are put together this many at a time, within L1. */
enum { BLOCK_ROWS = 128 };

/* Eight bits, each in the lowest bit of a byte. */
SJ_INLINE uint64_t bits_to_bytes(uint8_t bits) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    return (((bits * ones & UINT64_C(0x8040201008040201)) + 0x7F * ones) >> 7) & ones;
}

static void pack_flags(const sj_packed *self, const sj_locations *locations, sj_stretch block,
                       char *rows) {
    for (size_t first = 0; first < self->flag_count; first += 8) {
        uint64_t bytes[BLOCK_ROWS / 8] = {0};
        for (size_t f = first; f < sj_min(first + 8, self->flag_count); f++) {
            uint8_t bits[BLOCK_ROWS / 8];
            sj_gather_bits(self->flags[f].column, self->flags[f].of_validity, locations, block,
                           bits);
            for (size_t i = 0; 8 * i < block.count; i++)
                bytes[i] |= bits_to_bytes(bits[i]) << f % 8;
        }
        spread(1, (char *)bytes, block.count, self->stride, rows + self->flags[first].at / 8);
    }
}

/* `values` has room for a block of any column. */
static void pack_block(const sj_packed *self, const sj_locations *locations, sj_stretch block,
                       void *values, char *rows) {
    for (const sj_packed_field *field = self->values; field < self->values + self->value_count;
         field++) {
        const sj_gatherer *column = field->column;
        if (sj_has_offsets(column))
            sj_find_strings_to_pack(column, locations, block, values);
        else
            sj_gather_values(column, locations, block, values, false);
        spread(sj_packed_width(column), values, block.count, self->stride, rows + field->at);
    }
    pack_flags(self, locations, block, rows);
}

typedef struct {
    sj_team *team;
    const sj_packed *packed;
} packing;

static void pack_morsel(void *argument, sj_thread *thread, size_t morsel) {
    const sj_team *team = ((packing *)argument)->team;
    const sj_packed *self = ((packing *)argument)->packed;
    const size_t begin = morsel * SJ_GATHER_MORSEL, stride = self->stride;
    const size_t count = sj_min(self->source->rows - begin, SJ_GATHER_MORSEL);
    const bool streaming = sj_tune_is_in_memory(team->caches, self->source->rows * stride);
    sj_locations locations;
    sj_arena_reset(&thread->scratch);
    char *values = sj_arena_allocate(&thread->scratch, sj_min(count, BLOCK_ROWS) * stride);
    char *rows = sj_arena_zeroed(&thread->scratch, sj_min(count, BLOCK_ROWS) * stride);
    if (!values || !rows || !sj_locations_init(&locations, count, &thread->scratch))
        return;
    team->sink.simd->iota((uint32_t)begin, count, locations.rows);
    sj_locate(&locations, count, self->source, team->sink.simd);
    for (size_t s = 0; s < locations.stretch_count; s++)
        for (size_t done = 0; done < locations.stretches[s].count; done += BLOCK_ROWS) {
            const sj_stretch block = sj_stretch_part(locations.stretches[s], done, BLOCK_ROWS);
            char *to = self->rows + (begin + block.first) * stride;
            pack_block(self, &locations, block, values, streaming ? rows : to);
            if (streaming)
                team->sink.simd->stream((uint32_t *)to, (uint32_t *)rows,
                                        block.count * stride / sizeof(uint32_t));
        }
}

bool sj_pack(sj_team *team, const sj_source *source, sj_gatherer *const *columns, size_t count,
             sj_packed *packed) {
    *packed = (sj_packed){source};
    if (!(packed->values = sj_arena_allocate(&team->arena, 3 * count * sizeof(sj_packed_field))))
        return false;
    packed->flags = packed->values + count;
    const size_t room = place_values(packed, columns, count);
    place_flags(packed, columns, count);
    if (!packed->stride)
        return true;
    packed->stride = padded_stride(packed->stride, room);
    const size_t bytes = source->rows * packed->stride;
    packed->far = bytes > team->caches.l2 / 2;
    if (!(packed->rows = sj_arena_allocate(&team->arena, bytes + packed->stride)))
        return false;
    char *missing = memset(packed->rows + bytes, 0, packed->stride);
    for (const sj_packed_field *field = packed->values;
         field < packed->values + packed->value_count; field++)
        if (field->column->padding)
            memcpy(missing + field->at, field->column->padding, sj_packed_width(field->column));
    return sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD,
                       sj_divide_up(source->rows, SJ_GATHER_MORSEL), pack_morsel,
                       &(packing){team, packed});
}
