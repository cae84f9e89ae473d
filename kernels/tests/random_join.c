#include "tests/random_join.h"

#include <pthread.h>
#include <stdlib.h>

#include "api/context.h"
#include "tests/dice.h"

typedef struct {
    pthread_mutex_t mutex;
    pair_list list;
} catcher;

static bool catch_pairs(void *state, const sj_pairs *pairs, unsigned thread) {
    (void)thread;
    catcher *self = state;
    pthread_mutex_lock(&self->mutex);
    pair_list_add(&self->list, pairs);
    pthread_mutex_unlock(&self->mutex);
    return true;
}

static const char *compare(sj_context *context, const test_input *inputs, sj_options options,
                           bool streamed, pair_list *expected) {
    catcher found = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    options.on_pairs = streamed ? catch_pairs : NULL;
    options.state = &found;
    sj_result *joined = NULL, *counted = NULL;
    (streamed ? sj_stream : sj_join)(context, &inputs[0].input, &inputs[1].input, &options, &joined,
                                     NULL);
    options.profile = streamed;
    sj_count(context, &inputs[0].input, &inputs[1].input, &options, &counted, NULL);
    for (size_t i = 0; joined && i < joined->chunk_count; i++)
        pair_list_add(&found.list, &joined->chunks[i]);

    const char *fault = NULL;
    if (!joined || !counted)
        fault = "the join was refused";
    else if (!pair_lists_equal(&found.list, expected))
        fault = "the pairs differ from the model's";
    else if (joined->stats.output_rows != expected->count)
        fault = "output_rows is not the number of pairs";
    else if (counted->stats.output_rows != expected->count)
        fault = "the count differs from the model's";
    else if (joined->stats.exchanged && counted->stats.overload != joined->stats.overload)
        fault = "counting and joining disagree on the overload";
    else if (streamed && context->hash_mask == UINT64_MAX &&
             counted->stats.profile->output_rows != expected->count)
        fault = "the profile's output rows differ from the model's";
    sj_result_release(joined);
    sj_result_release(counted);
    free(found.list.pairs);
    return fault;
}

static const char *compare_counts(sj_context *context, const test_input *inputs, sj_options options,
                                  size_t expected) {
    sj_result *counted = NULL, *advised = NULL;
    sj_count(context, &inputs[0].input, &inputs[1].input, &options, &counted, NULL);
    sj_advise(context, &inputs[0].input, &inputs[1].input, NULL, &options, &advised, NULL);
    const char *fault = NULL;
    if (!counted || !advised)
        fault = "counting or advising was refused";
    else if (counted->stats.output_rows != expected)
        fault = "the count differs from the model's";
    else if (context->hash_mask == UINT64_MAX && advised->stats.profile->output_rows != expected)
        fault = "the advice's output rows differ from the model's";
    sj_result_release(counted);
    sj_result_release(advised);
    return fault;
}

const char *random_join(sj_context *context, const uint8_t *bytes, size_t size, size_t most_rows) {
    static const size_t KEYS[] = {1, 1, 1, 2, 3};
    dice self = {bytes, size, 0};
    self.state = roll(&self, 256);
    const size_t keys = PICK(&self, KEYS);
    sj_options options = roll_options(&self, keys);
    size_t rows[2];
    for (size_t side = 0; side < 2; side++) {
        const size_t scales[] = {most_rows, most_rows, most_rows / 8, 70, 3};
        const size_t scale = PICK(&self, scales);
        rows[side] = roll(&self, 256) * scale / 255;
    }
    roll_tuning(&self, context, sj_max(rows[0], rows[1]));

    column_style styles[2][MODEL_KEYS];
    key_shape shapes[MODEL_KEYS];
    for (size_t key = 0; key < keys; key++) {
        roll_styles(&self, styles, 2, key);
        shapes[key] = roll_shape(&self, rows[roll(&self, 2)]);
    }
    /* One side's popular keys are kept rare, so that the model's pairs stay few. */
    const size_t heavy_side = roll(&self, 2);
    model_table tables[2];
    test_input inputs[2];
    for (size_t side = 0; side < 2; side++) {
        tables[side] = roll_table(&self, rows[side], shapes, styles[side], keys,
                                  side == heavy_side ? SIZE_MAX : 40);
        inputs[side] = roll_input(&self, &tables[side], styles[side], keys);
    }

    /* Statistics that call a side's first few keys popular, whether or not they are. */
    test_input statistics[2];
    for (size_t side = 0; side < 2; side++) {
        const model_table few = {tables[side].rows, sj_min(rows[side], roll(&self, 6))};
        statistics[side] = test_input_create(&few, styles[side], keys, 0);
        options.popular[side] = few.count ? &statistics[side].input : NULL;
    }

    const size_t count = model_count(&tables[0], &tables[1], options.kind, options.nulls_equal);
    const char *fault = compare_counts(context, inputs, options, count);
    if (!fault && count <= 30 * most_rows) {
        pair_list expected = model_join(&tables[0], &tables[1], options.kind, options.nulls_equal);
        fault = compare(context, inputs, options, roll(&self, 4) == 3, &expected);
        free(expected.pairs);
    }
    for (size_t side = 0; side < 2; side++) {
        test_input_release(&inputs[side]);
        test_input_release(&statistics[side]);
        free(tables[side].rows);
    }
    return fault;
}
