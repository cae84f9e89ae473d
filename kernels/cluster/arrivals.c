#include "cluster/arrivals.h"

#include "arrow/decode.h"

/* A chunk has room for a quarter as many rows as came before it, up to these sizes. */
enum { MOST_CHUNK_ROWS = 1 << 18, MOST_CHUNK_BYTES = 32 << 20 };

typedef struct chunk {
    struct chunk *earlier;
    sj_column column;
    char *values;
    uint8_t *validity; /* made when the first NULL comes */
    char *text;
    int64_t text_size;
    size_t text_capacity;
} chunk;

struct sj_growing_column {
    sj_arena arena;
    sj_column kind; /* its format and extension */
    chunk *newest;
};

bool sj_arrivals_init(sj_arrivals *arrivals, const sj_wire_writer *writer, sj_arena *arena) {
    const sj_input *from = writer->source.input;
    *arrivals =
        (sj_arrivals){arena, writer->types,
                      .columns = sj_arena_zeroed(arena, from->keys * sizeof(sj_growing_column)),
                      .piece = sj_arena_zeroed(arena, from->keys * sizeof(sj_wire_column)),
                      .owners = sj_arena_zeroed(arena, from->keys * sizeof(void *))};
    if (!arrivals->columns || !arrivals->piece || !arrivals->owners)
        return false;
    arrivals->count = from->keys;
    for (size_t c = 0; c < from->keys; c++) {
        sj_arena_init(&arrivals->columns[c].arena, arena->budget, -1, 0);
        arrivals->columns[c].kind = sj_decoded_type(&from->columns[c]);
    }
    return true;
}

static bool open_chunk(sj_growing_column *self, sj_storage storage, size_t rows, size_t text_size) {
    const size_t bytes =
        storage.layout == SJ_LAYOUT_BITS ? sj_divide_up(rows, 8) : (rows + 1) * storage.width;
    chunk *next = sj_arena_allocate(&self->arena, sizeof *next);
    char *values = sj_arena_allocate(&self->arena, bytes + sizeof(uint64_t));
    char *text = sj_arena_allocate(&self->arena, text_size + 1);
    if (!next || !values || !text)
        return false;
    *next = (chunk){self->newest, self->kind, values, .text = text, .text_capacity = text_size};
    next->column.values = values;
    if (sj_varies_in_length(storage)) {
        next->column.data = (const void *const *)&next->text;
        memset(values, 0, storage.width);
    }
    if (storage.layout == SJ_LAYOUT_VIEWS) {
        next->column.data_sizes = &next->text_size;
        next->column.data_count = 1;
    }
    self->newest = next;
    return true;
}

/* The bytes of text that a column is likely to need for each row, from its newest chunk and the
 * piece of n rows, with a little to spare. */
static size_t text_per_row(const sj_arrivals *self, size_t c, size_t n) {
    const chunk *last = self->columns[c].newest;
    const size_t bytes = self->piece[c].text_size + (last ? (size_t)last->text_size : 0);
    return sj_divide_up(bytes + bytes / 16, sj_max(n + (last ? last->column.length : 0), 1));
}

/* Begins a chunk of every column, for the piece of n rows and more. */
static bool open_chunks(sj_arrivals *self, size_t n) {
    size_t row_bytes = 1;
    for (size_t c = 0; c < self->count; c++)
        row_bytes += self->types[c].values.width + text_per_row(self, c, n);
    /* A chunk that ran out of room for text has wasted its rows, so the next one risks fewer. */
    const chunk *last = self->columns->newest;
    const size_t trusted = sj_min(self->rows / 4, last ? 2 * last->column.length : 0);
    /* A few rows short of a power of two, a column and its padding still fit in one slab. */
    const size_t wanted =
        sj_min(sj_clamp(trusted, 2 * n, MOST_CHUNK_ROWS - SJ_LINE), MOST_CHUNK_BYTES / row_bytes);
    self->room = sj_max(wanted, n);
    for (size_t c = 0; c < self->count; c++) {
        const size_t text_size =
            self->piece[c].text_size + (self->room - n) * text_per_row(self, c, n);
        if (text_size > INT32_MAX && self->types[c].values.width != sizeof(int64_t))
            return sj_fail(self->arena->budget->outcome, SJ_INVALID,
                           "%zu rows hold over 2 GiB of text in one column; make it a large string",
                           n);
        if (!open_chunk(&self->columns[c], self->types[c].values, self->room, text_size))
            return false;
    }
    self->chunks++;
    return true;
}

static bool has_room(const sj_arrivals *self, size_t n) {
    bool fits = n <= self->room;
    for (size_t c = 0; fits && c < self->count; c++) {
        const chunk *last = self->columns[c].newest;
        fits = (size_t)last->text_size + self->piece[c].text_size <= last->text_capacity;
    }
    return fits;
}

/* Writes n bits from position `at` on: those at `from`, or ones if that is NULL. It may write up to
 * a byte past them. */
static void append_bits(uint8_t *bits, size_t at, const void *from, size_t n) {
    const unsigned shift = at % 8;
    uint8_t *to = bits + at / 8;
    unsigned carried = shift ? *to & sj_low_mask(shift) : 0;
    for (size_t i = 0; i < sj_divide_up(n, 8); i++) {
        carried |= (from ? ((const uint8_t *)from)[i] : 0xFFU) << shift;
        *to++ = (uint8_t)carried;
        carried >>= 8;
    }
    *to = (uint8_t)carried;
}

static void append_offsets(chunk *self, size_t width, const sj_wire_column *from, size_t n) {
    memcpy(self->text + self->text_size, from->text, from->text_size);
    size_t end = (size_t)self->text_size;
    for (size_t i = 0; i < n; i++)
        sj_set_code(self->values, self->column.length + i + 1, width,
                    end += sj_wire_length(from, i));
    self->text_size = (int64_t)end;
}

/* A view is a length, and then the string itself or its first 4 bytes, buffer and offset. */
static void append_views(chunk *self, const sj_wire_column *from, size_t n) {
    enum { VIEW = 16, PREFIX = 4 };
    char *view = memset(self->values + self->column.length * VIEW, 0, n * VIEW);
    const char *text = from->text;
    for (size_t i = 0; i < n; i++, view += VIEW) {
        const size_t length = sj_wire_length(from, i);
        sj_store(view, 0, 4, length);
        if (length <= INLINE_VIEW_BYTES) {
            memcpy(view + 4, text, length);
        } else {
            memcpy(view + 4, text, PREFIX);
            sj_store(view, 3, 4, (uint64_t)self->text_size);
            memcpy(self->text + self->text_size, text, length);
            self->text_size += (int64_t)length;
        }
        text += length;
    }
}

static bool append_column(sj_growing_column *self, sj_storage storage, const sj_wire_column *from,
                          size_t n, size_t room) {
    chunk *last = self->newest;
    const size_t at = last->column.length;
    if (from->validity && !last->validity) {
        if (!(last->validity = sj_arena_allocate(&self->arena, (at + room) / 8 + 2)))
            return false;
        last->column.validity = last->validity;
        append_bits(last->validity, 0, NULL, at);
    }
    if (last->validity)
        append_bits(last->validity, at, from->validity, n);
    if (storage.layout == SJ_LAYOUT_OFFSETS)
        append_offsets(last, storage.width, from, n);
    else if (storage.layout == SJ_LAYOUT_VIEWS)
        append_views(last, from, n);
    else if (storage.layout == SJ_LAYOUT_BITS)
        append_bits((uint8_t *)last->values, at, from->values, n);
    else if (from->values)
        memcpy(last->values + at * storage.width, from->values, n * storage.width);
    last->column.length += n;
    return true;
}

size_t sj_arrivals_add(sj_arrivals *arrivals, const char *bytes, size_t size) {
    const size_t before = arrivals->rows;
    for (const char *end = bytes + size; bytes < end;) {
        const size_t n = sj_wire_read(&bytes, arrivals->types, arrivals->count, arrivals->piece);
        if (!has_room(arrivals, n) && !open_chunks(arrivals, n))
            return 0;
        for (size_t c = 0; c < arrivals->count; c++)
            if (!append_column(&arrivals->columns[c], arrivals->types[c].values,
                               &arrivals->piece[c], n, arrivals->room))
                return 0;
        arrivals->room -= n;
        arrivals->rows += n;
    }
    return arrivals->rows - before;
}

bool sj_arrivals_seal(sj_arrivals *arrivals) {
    sj_budget *budget = arrivals->arena->budget;
    if (!arrivals->chunks && !open_chunks(arrivals, 0))
        return false;
    const size_t count = arrivals->count;
    sj_column *columns =
        sj_arena_allocate(arrivals->arena, arrivals->chunks * count * sizeof *columns);
    if (!columns)
        return false;
    for (size_t c = 0; c < count; c++) {
        sj_growing_column *column = &arrivals->columns[c];
        size_t index = arrivals->chunks;
        for (const chunk *each = column->newest; each; each = each->earlier)
            columns[--index * count + c] = each->column;
        if (!(arrivals->owners[c] = sj_owned_column_create(budget->memory)))
            return sj_fail(budget->outcome, SJ_NO_MEMORY, "out of memory");
        arrivals->owners[c]->slabs = column->arena.slabs;
        column->arena.slabs = NULL;
    }
    arrivals->table = (sj_input){columns, count, arrivals->chunks};
    return true;
}

void sj_arrivals_release(sj_arrivals *arrivals) {
    for (size_t c = 0; c < arrivals->count; c++) {
        sj_arena_release(&arrivals->columns[c].arena);
        sj_owned_column_release(arrivals->owners[c]);
    }
}
