/* Includes cmocka, and defines the helpers that most tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "tests/columns.h"

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            fail_msg("\"%s\" lacks \"%s\"", text, part);                                           \
    } while (0)

static inline sj_context *new_context(sj_context_options options) {
    sj_context *context = NULL;
    sj_error error;
    if (sj_context_create(&options, &context, &error) != SJ_OK)
        fail_msg("%s", error.message);
    return context;
}

/* Two sides, ready to join. */
typedef struct {
    model_table tables[2];
    test_input inputs[2];
    const sj_input *left, *right;
} sides;

static inline void sides_write(sides *self, const column_style *styles, size_t keys) {
    for (size_t side = 0; side < 2; side++)
        self->inputs[side] = test_input_create(&self->tables[side], styles, keys, 0);
    self->left = &self->inputs[SJ_LEFT].input;
    self->right = &self->inputs[SJ_RIGHT].input;
}

static inline void sides_release(sides *self) {
    for (size_t side = 0; side < 2; side++) {
        test_input_release(&self->inputs[side]);
        free(self->tables[side].rows);
    }
}

static inline sj_result *must_run(__typeof__(sj_join) *run, sj_context *context, const sides *data,
                                  sj_options options) {
    sj_result *result = NULL;
    sj_error error;
    if (run(context, data->left, data->right, &options, &result, &error) != SJ_OK)
        fail_msg("%s", error.message);
    return result;
}

static inline void assert_pairs(const sj_result *result, pair_list *expected) {
    pair_list found = {0};
    for (size_t i = 0; i < result->chunk_count; i++)
        pair_list_add(&found, &result->chunks[i]);
    assert_true(pair_lists_equal(&found, expected));
    free(found.pairs);
}
