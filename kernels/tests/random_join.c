#include "tests/random_join.h"

#include <pthread.h>
#include <stdlib.h>

#include "api/context.h"
#include "tests/dice.h"
#include "tests/embedded.h"
#include "tests/payloads.h"
#include "tests/random_cluster.h"
#include "tests/random_gather.h"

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
    else if (!streamed && !test_payloads_match(joined, &options))
        fault = "the payloads are not those of their rows";
    else if (joined->stats.output_rows != expected->count)
        fault = "output_rows is not the number of pairs";
    else if (counted->stats.output_rows != expected->count)
        fault = "the count differs from the model's";
    /* With payloads, adaptive has other bytes to weigh than in a count. */
    else if (joined->stats.exchanged &&
             !(options.payload_bytes && strcmp(options.strategy, "adaptive") == 0) &&
             counted->stats.overload != joined->stats.overload)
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

static bool two_in_three(uint32_t left, uint32_t right) {
    return (left * 7 + right * 5) % 3 != 0;
}

static bool one_in_fifty(uint32_t left, uint32_t right) {
    return (left + right) % 50 == 0;
}

/* Builds the public operator once, and runs two sessions on it: one of any kind, and then one of
 * the case's own. */
static const char *compare_embedded(dice *self, sj_context *context, const model_table *tables,
                                    const test_input *inputs, sj_options options) {
    static const size_t CAPACITIES[] = {1, 2, 7, 2048, 5000, 0};
    static bool (*const PREDICATES[])(uint32_t, uint32_t) = {NULL, two_in_three, one_in_fifty};
    const sj_options settings = {
        .nulls_equal = options.nulls_equal, .threads = options.threads, .isa = options.isa};
    sj_operator *built = NULL;
    if (sj_operator_build(context, &inputs[SJ_RIGHT].input, &settings, &built, NULL) != SJ_OK)
        return "the operator was refused";
    const sj_kind kinds[] = {(sj_kind)roll(self, SJ_JOIN_NOT_IN), options.kind};
    const char *fault = NULL;
    for (size_t i = 0; !fault && i < SJ_COUNT(kinds); i++) {
        embedding how = {kinds[i], .threads = (unsigned)roll(self, EMBEDDED_THREADS) + 1};
        how.capacity = PICK(self, CAPACITIES);
        how.accepts = how.capacity && how.kind != SJ_JOIN_NOT_IN ? PICK(self, PREDICATES) : NULL;
        pair_list expected = embedded_model(tables, options.nulls_equal, how), found = {0};
        if (embedded_join(built, &inputs[SJ_LEFT].input, how, &found) != SJ_OK)
            fault = "a probe of the operator was refused";
        else if (!pair_lists_equal(&found, &expected))
            fault = "the operator's pairs differ from the model's";
        free(expected.pairs);
        free(found.pairs);
    }
    sj_operator_release(built);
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
        test_payloads payloads;
        sj_options carrying = options;
        test_payloads_add(&payloads, roll(&self, 256), sj_max(rows[0], rows[1]), &carrying);
        fault = compare(context, inputs, carrying, roll(&self, 4) == 3, &expected);
        free(payloads.bytes);
        sj_options whole = options;
        whole.strategy =
            roll(&self, 2) ? whole.strategy : NULL; /* which most joins of tables have */
        if (!fault && roll(&self, 2) == 0)
            fault = compare_gathered(context, &inputs[0].input, &inputs[1].input, &whole,
                                     roll(&self, 2), &expected);
        const cluster_case across = {tables, inputs, {styles[0], styles[1]}, options};
        if (!fault && roll(&self, 8) == 1)
            fault = compare_across_ranks(&self, context, &across, &expected);
        free(expected.pairs);
    }
    if (!fault && roll(&self, 2) == 0 &&
        model_count(&tables[0], &tables[1], SJ_JOIN_INNER, options.nulls_equal) <= 30 * most_rows)
        fault = compare_embedded(&self, context, tables, inputs, options);
    for (size_t side = 0; side < 2; side++) {
        test_input_release(&inputs[side]);
        test_input_release(&statistics[side]);
        free(tables[side].rows);
    }
    return fault;
}
