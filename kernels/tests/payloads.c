#include "tests/payloads.h"

#include "base/hash.h"
#include "tests/model.h"

void test_payloads_add(test_payloads *self, size_t choice, size_t rows, sj_options *options) {
    static const size_t WIDTHS[] = {1, 3, 4, 8, 16, 20, 32, 64};
    choice %= 2 * SJ_COUNT(WIDTHS);
    options->payload_bytes = choice < SJ_COUNT(WIDTHS) ? WIDTHS[choice] : 0;
    options->payloads = self->of_table;
    const size_t size = rows * options->payload_bytes + SJ_MAX_TABLES;
    self->bytes = test_allocate(size);
    for (size_t i = 0; i < size; i++)
        self->bytes[i] = (char)(sj_mix32((uint32_t)i) >> 24);
    for (size_t table = 0; table < SJ_MAX_TABLES; table++)
        self->of_table[table] = self->bytes + table;
}

static bool rows_match(const uint32_t *rows, size_t n, const char *found, const char *table,
                       size_t width) {
    static const char ZEROS[64];
    if (!rows || !found)
        return !rows && !found;
    for (size_t i = 0; i < n; i++)
        if (memcmp(found + i * width, rows[i] == SJ_NO_ROW ? ZEROS : table + rows[i] * width,
                   width) != 0)
            return false;
    return true;
}

bool test_payloads_match(const sj_result *result, const sj_options *options) {
    const size_t width = options->payload_bytes;
    if (!width || !result->payloads)
        return !width && !result->payloads;
    bool match = true;
    for (size_t i = 0; i < 2 * result->chunk_count; i++) {
        const sj_pairs *pairs = &result->chunks[i / 2];
        match &= rows_match(i % 2 ? pairs->right : pairs->left, pairs->count, result->payloads[i],
                            options->payloads[i % 2], width);
    }
    const sj_input *chained = &result->rows;
    for (size_t i = 0; i < chained->chunks * chained->keys; i++)
        match &= rows_match(chained->columns[i].values, chained->columns[i].length,
                            result->payloads[i], options->payloads[i % chained->keys], width);
    return match;
}
