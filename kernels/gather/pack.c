/* Laying out the packed rows, and filling them. unpack.c reads them. */
#include "gather/pack.h"

/* A packed row may be this much larger than the row was. The join's table, which is freed by now,
 * took about as much for each row. */
enum { SPARE_BYTES = 16 };

/* Rows are put together this many at a time, within L1. */
enum { BLOCK_ROWS = 128 };

/* Returns the bytes of all fields so far. */
static size_t add_field(sj_packed *self, sj_gatherer *column, size_t width) {
    const sj_packed_field *last = self->field_count ? &self->fields[self->field_count - 1] : NULL;
    const size_t at = last ? last->at + last->width : 0;
    self->fields[self->field_count++] = (sj_packed_field){column, width, at};
    if (column)
        column->is_packed = true;
    return at + width;
}

/* The most bytes that a packed row may have. */
static size_t room_for_row(sj_gatherer *const *columns, size_t count) {
    size_t room = SPARE_BYTES;
    for (size_t c = 0; c < count; c++)
        room += columns[c]->output->storage.width +
                (sj_has_offsets(columns[c]) ? (size_t)sj_mean_string_bytes(columns[c]) : 0);
    return room;
}

/* Returns the bytes of a row. A string with offsets is packed only while there is room, since a
 * short one grows. */
static size_t list_fields(sj_packed *self, sj_gatherer *const *columns, size_t count, size_t room) {
    size_t bytes = 0;
    for (size_t c = 0; c < count; c++)
        if (sj_has_fixed_width(columns[c]->output->storage))
            bytes = add_field(self, columns[c], columns[c]->output->storage.width);
    for (size_t c = 0; c < count; c++)
        if (sj_has_offsets(columns[c]) && bytes + sizeof(sj_string) <= room)
            bytes = add_field(self, columns[c], sizeof(sj_string));
    self->value_count = self->field_count;
    for (size_t c = 0; c < count; c++) {
        if (columns[c]->output->storage.layout == SJ_LAYOUT_BITS) {
            columns[c]->is_packed = true;
            self->flags[self->flag_count++] = (sj_packed_flag){columns[c], false};
        }
        if (columns[c]->is_packed && columns[c]->has_nulls)
            self->flags[self->flag_count++] = (sj_packed_flag){columns[c], true};
    }
    for (size_t flag = 0; flag < self->flag_count; flag += 8)
        bytes = add_field(self, NULL, 1);
    return bytes;
}

/* A row that straddles two cache lines takes twice as long to fetch, so it is padded if it can be.
 */
static size_t padded_stride(size_t bytes, size_t room) {
    size_t unit = sj_min((size_t)1 << sj_bit_width(bytes - 1), SJ_LINE);
    while (unit > sizeof(uint32_t) && sj_round_up(bytes, unit) > room)
        unit /= 2;
    return sj_round_up(bytes, sj_max(unit, sizeof(uint32_t)));
}

/* Gives each field its place, and returns the bytes of them all. */
static size_t place_fields(sj_packed *self, size_t row_bytes, size_t room, sj_caches caches) {
    const size_t rows = self->source->rows + 1;
    size_t widest = 0;
    for (size_t f = 0; f < self->field_count; f++)
        widest = sj_max(widest, self->fields[f].width);
    self->stride = rows * widest > caches.l2 ? padded_stride(row_bytes, room) : 0;
    const size_t padded_rows = sj_round_up(rows, SJ_LINE);
    for (sj_packed_field *field = self->fields; field < self->fields + self->field_count; field++) {
        field->stride = self->stride ? self->stride : field->width;
        field->at *= self->stride ? 1 : padded_rows;
    }
    return self->stride ? rows * self->stride : padded_rows * row_bytes;
}

SJ_INLINE void spread_body(size_t width, const char *values, size_t n, size_t stride, char *to) {
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) {
        if (i % 4 == 0)
            sj_prefetch(values, (i + BLOCK_ROWS) * width);
        memcpy(to + i * stride, values + i * width, width);
    }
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

/* Eight bits, each in the lowest bit of a byte. */
SJ_INLINE uint64_t bits_to_bytes(uint8_t bits) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    return (((bits * ones & UINT64_C(0x8040201008040201)) + 0x7F * ones) >> 7) & ones;
}

/* Makes a byte for each row of the block, of up to eight flags from `first` on. */
static void find_flags(const sj_packed *self, size_t first, const sj_locations *locations,
                       sj_stretch block, void *to) {
    uint64_t bytes[BLOCK_ROWS / 8] = {0};
    for (size_t f = first; f < sj_min(first + 8, self->flag_count); f++) {
        uint8_t bits[BLOCK_ROWS / 8];
        sj_gather_bits(self->flags[f].column, self->flags[f].of_validity, locations, block, bits);
        for (size_t i = 0; 8 * i < block.count; i++)
            bytes[i] |= bits_to_bytes(bits[i]) << f % 8;
    }
    memcpy(to, bytes, block.count);
}

/* The block's values: in the column's own buffer if they can be used as they are, or in `spare`. */
static const void *consecutive_values(const sj_gatherer *column, const sj_locations *locations,
                                      sj_stretch block, void *spare) {
    if (block.chunk != SJ_MISS && !column->rewrites)
        return sj_take_address(
            false, sj_take_from(locations, block, column->bases, column->storage.width), 0);
    sj_gather_values(column, locations, block, spare, false);
    return spare;
}

/* Makes the block the rows of `bytes` from `first` on. `values` has room for any field of it. */
static void pack_block(const sj_packed *self, const sj_locations *locations, sj_stretch block,
                       void *values, char *bytes, size_t first) {
    for (size_t f = 0; f < self->field_count; f++) {
        const sj_packed_field *field = &self->fields[f];
        const void *from = values;
        if (!field->column)
            find_flags(self, 8 * (f - self->value_count), locations, block, values);
        else if (sj_has_offsets(field->column))
            sj_find_strings_to_pack(field->column, locations, block, values);
        else
            from = consecutive_values(field->column, locations, block, values);
        spread(field->width, from, block.count, field->stride,
               bytes + field->at + first * field->stride);
    }
}

typedef struct {
    sj_team *team;
    const sj_packed *packed;
    size_t row_bytes;
} packing;

static void pack_morsel(void *argument, sj_thread *thread, size_t morsel) {
    const sj_team *team = ((packing *)argument)->team;
    const sj_packed *self = ((packing *)argument)->packed;
    const size_t begin = morsel * SJ_GATHER_MORSEL, stride = self->stride;
    const size_t count = sj_min(self->source->rows - begin, SJ_GATHER_MORSEL);
    const bool streaming = sj_tune_is_in_memory(team->caches, self->source->rows * stride);
    sj_locations locations;
    sj_arena_reset(&thread->scratch);
    char *values = sj_arena_allocate(&thread->scratch,
                                     sj_min(count, BLOCK_ROWS) * ((packing *)argument)->row_bytes);
    char *rows = sj_arena_zeroed(&thread->scratch, sj_min(count, BLOCK_ROWS) * stride);
    if (!values || !rows || !sj_locations_init(&locations, count, &thread->scratch))
        return;
    team->sink.simd->iota((uint32_t)begin, count, locations.rows);
    sj_locate(&locations, count, self->source, team->sink.simd);
    for (size_t s = 0; s < locations.stretch_count; s++)
        for (size_t done = 0; done < locations.stretches[s].count; done += BLOCK_ROWS) {
            const sj_stretch block = sj_stretch_part(locations.stretches[s], done, BLOCK_ROWS);
            const size_t first = begin + block.first;
            pack_block(self, &locations, block, values, streaming ? rows : self->bytes,
                       streaming ? 0 : first);
            if (streaming)
                team->sink.simd->stream((uint32_t *)(self->bytes + first * stride),
                                        (uint32_t *)rows, block.count * stride / sizeof(uint32_t));
        }
}

bool sj_pack(sj_team *team, const sj_source *source, sj_gatherer *const *columns, size_t count,
             sj_packed *packed) {
    *packed = (sj_packed){source};
    packed->fields = sj_arena_allocate(&team->arena, 2 * count * sizeof *packed->fields);
    packed->flags = sj_arena_allocate(&team->arena, 2 * count * sizeof *packed->flags);
    if (!packed->fields || !packed->flags)
        return false;
    const size_t room = room_for_row(columns, count);
    const size_t row_bytes = list_fields(packed, columns, count, room);
    if (!row_bytes)
        return true;
    packed->bytes =
        sj_arena_allocate(&team->arena, place_fields(packed, row_bytes, room, team->caches));
    if (!packed->bytes)
        return false;
    for (const sj_packed_field *field = packed->fields;
         field < packed->fields + packed->field_count; field++) {
        char *missing = packed->bytes + field->at + source->rows * field->stride;
        if (field->column && field->column->padding)
            memcpy(missing, field->column->padding, field->width);
        else
            memset(missing, 0, field->width);
    }
    return sj_team_run(team, SJ_PHASE_FINISH, SJ_ANY_THREAD,
                       sj_divide_up(source->rows, SJ_GATHER_MORSEL), pack_morsel,
                       &(packing){team, packed, row_bytes});
}
