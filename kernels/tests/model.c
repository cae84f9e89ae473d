#include "tests/model.h"

#include <stdlib.h>

static void *resized(void *block, size_t bytes) {
    block = realloc(block, sj_max(bytes, 1));
    if (!block)
        abort();
    return block;
}

void *test_allocate(size_t bytes) {
    return memset(resized(NULL, bytes), 0, bytes);
}

void model_add(model_table *table, size_t count, sj_int128 first, sj_int128 step) {
    table->rows = resized(table->rows, (table->count + count) * sizeof *table->rows);
    for (size_t i = 0; i < count; i++)
        table->rows[table->count++] = (model_row){{first + (sj_int128)i * step}};
}

void pair_list_add_one(pair_list *list, uint64_t left, uint64_t right) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->pairs = resized(list->pairs, list->capacity * sizeof *list->pairs);
    }
    list->pairs[list->count++] = left << 32 | right;
}

void pair_list_add(pair_list *list, const sj_pairs *pairs) {
    for (size_t i = 0; i < pairs->count; i++)
        pair_list_add_one(list, pairs->left ? pairs->left[i] : UINT32_MAX,
                          pairs->right ? pairs->right[i] : UINT32_MAX);
}

static int compare_pairs(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

bool pair_lists_equal(pair_list *a, pair_list *b) {
    if (a->count != b->count || a->count == 0)
        return a->count == b->count;
    qsort(a->pairs, a->count, sizeof *a->pairs, compare_pairs);
    qsort(b->pairs, b->count, sizeof *b->pairs, compare_pairs);
    return memcmp(a->pairs, b->pairs, a->count * sizeof *a->pairs) == 0;
}

typedef struct {
    model_row row;
    uint32_t number;
    bool matched;
} numbered_row;

static int compare_rows(const void *first, const void *second) {
    const model_row *a = first, *b = second;
    for (size_t key = 0; key < MODEL_KEYS; key++)
        if (a->keys[key] != b->keys[key])
            return a->keys[key] < b->keys[key] ? -1 : 1;
    return 0;
}

static bool has_null(const model_row *row) {
    bool found = false;
    for (size_t key = 0; key < MODEL_KEYS; key++)
        found |= row->keys[key] == MODEL_NULL;
    return found;
}

/* The number of rows below `row`; with `or_equal`, of those not above it. */
static size_t rank(const numbered_row *sorted, size_t count, const model_row *row, bool or_equal) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (compare_rows(&sorted[middle], row) < or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Whether a left row is emitted without a partner. `unknown`: a NULL leaves NOT IN undecided. */
static bool emitted_alone(sj_kind kind, bool matched, bool unknown) {
    if (kind == SJ_JOIN_SEMI)
        return matched;
    if (kind == SJ_JOIN_NOT_IN)
        return !matched && !unknown;
    return !matched && kind != SJ_JOIN_INNER && kind != SJ_JOIN_RIGHT;
}

static size_t add_alone(pair_list *out, uint64_t left, uint64_t right) {
    if (out)
        pair_list_add_one(out, left, right);
    return 1;
}

/* Returns the number of pairs, and adds them to `out` unless that is NULL. */
static size_t join(const model_table *left, const model_table *right, sj_kind kind,
                   bool nulls_equal, pair_list *out) {
    numbered_row *sorted = test_allocate(right->count * sizeof *sorted);
    bool right_has_null = false;
    for (uint32_t r = 0; r < right->count; r++) {
        sorted[r] = (numbered_row){right->rows[r], r, false};
        right_has_null |= has_null(&right->rows[r]);
    }
    qsort(sorted, right->count, sizeof *sorted, compare_rows);

    size_t count = 0;
    for (uint32_t l = 0; l < left->count; l++) {
        const model_row *row = &left->rows[l];
        const size_t end = rank(sorted, right->count, row, true);
        const size_t first =
            has_null(row) && !nulls_equal ? end : rank(sorted, right->count, row, false);
        for (size_t r = first; r < end && !sorted[r].matched; r++)
            sorted[r].matched = true;
        count += kind <= SJ_JOIN_FULL ? end - first : 0;
        for (size_t r = first; out && kind <= SJ_JOIN_FULL && r < end; r++)
            pair_list_add_one(out, l, sorted[r].number);
        if (emitted_alone(kind, first < end, right_has_null || (has_null(row) && right->count)))
            count += add_alone(out, l, UINT32_MAX);
    }
    for (size_t r = 0; r < right->count; r++)
        if (!sorted[r].matched && (kind == SJ_JOIN_RIGHT || kind == SJ_JOIN_FULL))
            count += add_alone(out, UINT32_MAX, sorted[r].number);
    free(sorted);
    return count;
}

pair_list model_join(const model_table *left, const model_table *right, sj_kind kind,
                     bool nulls_equal) {
    pair_list out = {0};
    join(left, right, kind, nulls_equal, &out);
    return out;
}

size_t model_count(const model_table *left, const model_table *right, sj_kind kind,
                   bool nulls_equal) {
    return join(left, right, kind, nulls_equal, NULL);
}
