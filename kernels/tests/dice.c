#include "tests/dice.h"

#include "api/context.h"

size_t roll(dice *self, size_t sides) {
    if (!self->size)
        return 0;
    self->size--;
    return *self->bytes++ % sides;
}

static uint64_t random_word(dice *self) {
    self->state = self->state * UINT64_C(6364136223846793005) + 1;
    return self->state >> 33;
}

static size_t roll_name(dice *self, sj_names names) {
    size_t count = 1;
    while (sj_name(names, count))
        count++;
    return roll(self, count);
}

void roll_styles(dice *self, column_style (*styles)[MODEL_KEYS], size_t tables, size_t key) {
    static const char *const NUMBERS[] = {"l", "l", "l", "i", "i",      "s",       "c",
                                          "L", "I", "S", "C", "d:38,2", "_pli128", "d:76,2,256"};
    static const char *const WHOLE[] = {"l", "g", "f", "i", "L", "g"};
    static const char *const FLOATS[] = {"f", "g"}, *const STRINGS[] = {"u", "U", "vu"};
    static const char *const PREFIXES[] = {"", "id", "customer-", "a prefix of more than 16 bytes"};
    static const unsigned BASES[] = {10, 10, 2, 36}, DICTIONARIES[] = {0, 0, 0, 0, 0, 0, 1, 1, 2};
    const size_t family = roll(self, 7);
    column_style style = {.whole = family == 6};
    style.prefix = PICK(self, PREFIXES);
    style.base = PICK(self, BASES);
    for (size_t table = 0; table < tables; table++) {
        if (table == 0 || roll(self, 2))
            style.format = family < 3   ? PICK(self, NUMBERS)
                           : family < 5 ? PICK(self, STRINGS)
                           : family < 6 ? PICK(self, FLOATS)
                                        : PICK(self, WHOLE);
        style.dictionaries = PICK(self, DICTIONARIES);
        style.runs = roll(self, 10) == 9;
        styles[table][key] = style;
    }
}

key_shape roll_shape(dice *self, size_t rows) {
    const sj_int128 firsts[] = {0, -40, INT64_MIN, INT64_MAX - 40, INT32_MAX - 40};
    const sj_int128 steps[] = {1, 1, 3, 1 << 20, INT64_C(1) << 32, INT64_C(0x1234567890ABCDEF)};
    const size_t distinct[] = {rows + 1, rows / 4 + 1, 4 * rows + 1, rows / 32 + 2};
    const sj_int128 first = PICK(self, firsts), step = PICK(self, steps);
    return (key_shape){first, step, PICK(self, distinct)};
}

model_table roll_table(dice *self, size_t rows, const key_shape *shapes, const column_style *styles,
                       size_t keys, size_t most_hot) {
    static const unsigned PERCENT[] = {0, 0, 0, 5, 60, 100};
    const unsigned nulls = PICK(self, PERCENT), hot = PICK(self, PERCENT);
    const bool counting_up = roll(self, 3) == 0;
    model_table table = {test_allocate(rows * sizeof(model_row)), rows};
    for (size_t row = 0, hot_rows = 0, null_rows = 0; row < rows; row++) {
        size_t number = counting_up ? row : random_word(self);
        if (random_word(self) % 100 < hot && hot_rows++ < most_hot)
            number = random_word(self) % 2;
        for (size_t key = 0; key < keys; key++) {
            const key_shape *shape = &shapes[key];
            sj_int128 value = shape->first + shape->step * (sj_int128)(number % shape->distinct);
            if (random_word(self) % 100 < nulls && null_rows++ < most_hot)
                value = MODEL_NULL;
            table.rows[row].keys[key] = fit_to_format(styles[key].format, value);
        }
    }
    return table;
}

test_input roll_input(dice *self, const model_table *table, const column_style *styles,
                      size_t keys) {
    static const size_t CHUNK_ROWS[] = {0, 0, 5, 100, 1500};
    return test_input_create(table, styles, keys, PICK(self, CHUNK_ROWS));
}

sj_options roll_options(dice *self, size_t keys) {
    static const unsigned DOPS[] = {0, 1, 2, 3, 8, 67};
    sj_options options = {.kind = (sj_kind)roll_name(self, SJ_NAMES_KIND)};
    options.strategy = sj_name(SJ_NAMES_STRATEGY, roll_name(self, SJ_NAMES_STRATEGY));
    options.strategy = roll(self, 3) ? options.strategy : "shared";
    options.dop = PICK(self, DOPS);
    options.threads = (unsigned)roll(self, 4);
    options.algorithm = (sj_algorithm)roll_name(self, SJ_NAMES_ALGORITHM);
    options.build = (sj_build)roll_name(self, SJ_NAMES_BUILD);
    options.isa = roll(self, 4) ? SJ_ISA_AUTO : SJ_ISA_SCALAR;
    if (options.kind == SJ_JOIN_NOT_IN && keys > 1)
        options.kind = SJ_JOIN_ANTI;
    options.placed_by = roll(self, 8) == 7 ? roll(self, keys) + 1 : 0;
    options.link_rate = roll(self, 3) == 2 ? 1e8 : 0;
    options.nulls_equal = options.kind != SJ_JOIN_NOT_IN && roll(self, 4) == 3;
    return options;
}

void roll_tuning(dice *self, sj_context *context, size_t rows) {
    static const sj_caches CACHES[] = {{512 << 10, 32 << 20}, {1024, 8192}, {4096, 1 << 20}};
    static const uint64_t MASKS[] = {UINT64_MAX, UINT64_MAX, UINT64_C(0xFF) << 56, 3};
    context->caches = PICK(self, CACHES);
    context->hash_mask = MASKS[roll(self, rows > 300 ? 3 : 4)];
}
