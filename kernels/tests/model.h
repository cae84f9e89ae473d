/* The tests' oracle: tables of plain numbers, and a sorting join that shares no code with the
 * library. */
#pragma once

#include "base/base.h"

enum { MODEL_KEYS = 3 };
#define MODEL_NULL ((sj_int128)1 << 100)

typedef struct {
    sj_int128 keys[MODEL_KEYS]; /* the unused ones are 0 */
} model_row;

typedef struct {
    model_row *rows;
    size_t count;
} model_table;

/* Appends `count` rows of one column: first, first + step, and so on. */
void model_add(model_table *table, size_t count, sj_int128 first, sj_int128 step);

/* Pairs as left << 32 | right, with all ones for no partner. */
typedef struct {
    uint64_t *pairs;
    size_t count, capacity;
} pair_list;

void pair_list_add(pair_list *list, const sj_pairs *pairs);
void pair_list_add_one(pair_list *list, uint64_t left, uint64_t right);

/* Whether the lists hold the same pairs, in any order. May sort both. */
bool pair_lists_equal(pair_list *a, pair_list *b);

pair_list model_join(const model_table *left, const model_table *right, sj_kind kind,
                     bool nulls_equal);

/* The number of pairs that model_join would give, without the time to list them. */
size_t model_count(const model_table *left, const model_table *right, sj_kind kind,
                   bool nulls_equal);

/* Returns zeroed memory, or aborts. */
void *test_allocate(size_t bytes);
