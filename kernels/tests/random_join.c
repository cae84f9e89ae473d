#include "tests/random_join.h"

#include <pthread.h>
#include <stdlib.h>

#include "exec/context.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint64_t state; /* for the rows, which are too many to take a byte each */
} dice;

static size_t roll(dice *self, size_t sides) {
    if (!self->size)
        return 0;
    self->size--;
    return *self->bytes++ % sides;
}

#define PICK(dice, options) ((options)[roll(dice, SJ_COUNT(options))])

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

static void roll_styles(dice *self, column_style *left, column_style *right) {
    static const char *const NUMBERS[] = {"l", "l", "l", "i", "i", "s",
                                          "c", "L", "I", "S", "C", "d:38,2"};
    static const char *const FLOATS[] = {"f", "g"}, *const STRINGS[] = {"u", "U", "vu"};
    static const char *const PREFIXES[] = {"", "id", "customer-", "a prefix of more than 16 bytes"};
    static const unsigned BASES[] = {10, 10, 2, 36};
    const size_t family = roll(self, 6);
    *left = *right = (column_style){.prefix = PICK(self, PREFIXES), .base = PICK(self, BASES)};
    column_style *sides[] = {left, right};
    for (size_t side = 0; side < 2; side++) {
        sides[side]->format = family < 3   ? PICK(self, NUMBERS)
                              : family < 5 ? PICK(self, STRINGS)
                                           : PICK(self, FLOATS);
        sides[side]->dictionary = roll(self, 6) == 5;
    }
    if (roll(self, 2) == 0)
        right->format = left->format;
}

typedef struct {
    sj_int128 first, step;
    size_t distinct;
} key_shape;

static key_shape roll_shape(dice *self, size_t rows) {
    const sj_int128 firsts[] = {0, -40, INT64_MIN, INT64_MAX - 40, INT32_MAX - 40};
    const sj_int128 steps[] = {1, 1, 3, 1 << 20, INT64_C(1) << 32, INT64_C(0x1234567890ABCDEF)};
    const size_t distinct[] = {rows + 1, rows / 4 + 1, 4 * rows + 1, rows / 32 + 2};
    const sj_int128 first = PICK(self, firsts), step = PICK(self, steps);
    return (key_shape){first, step, PICK(self, distinct)};
}

static model_table roll_table(dice *self, size_t rows, const key_shape *shapes,
                              const column_style *styles, size_t keys, size_t most_hot) {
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

static sj_options roll_options(dice *self, size_t keys) {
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
    options.nulls_equal = options.kind != SJ_JOIN_NOT_IN && roll(self, 4) == 3;
    return options;
}

/* Small caches bring partitions, slices and filters within reach of small inputs. */
static void roll_tuning(dice *self, sj_context *context, size_t rows) {
    static const sj_caches CACHES[] = {{512 << 10, 32 << 20}, {1024, 8192}, {4096, 1 << 20}};
    static const uint64_t MASKS[] = {UINT64_MAX, UINT64_MAX, UINT64_C(0xFF) << 56, 3};
    context->caches = PICK(self, CACHES);
    context->hash_mask = MASKS[roll(self, rows > 300 ? 3 : 4)];
}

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

const char *random_join(sj_context *context, const uint8_t *bytes, size_t size, size_t most_rows) {
    static const size_t KEYS[] = {1, 1, 1, 2, 3}, CHUNK_ROWS[] = {0, 0, 5, 100, 1500};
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
        roll_styles(&self, &styles[0][key], &styles[1][key]);
        shapes[key] = roll_shape(&self, rows[roll(&self, 2)]);
    }
    /* One side's popular keys are kept rare, so that the model's pairs stay few. */
    const size_t heavy_side = roll(&self, 2);
    model_table tables[2];
    test_input inputs[2];
    for (size_t side = 0; side < 2; side++) {
        tables[side] = roll_table(&self, rows[side], shapes, styles[side], keys,
                                  side == heavy_side ? SIZE_MAX : 40);
        inputs[side] =
            test_input_create(&tables[side], styles[side], keys, PICK(&self, CHUNK_ROWS));
    }

    /* Statistics that call a side's first few keys popular, whether or not they are. */
    test_input statistics[2];
    for (size_t side = 0; side < 2; side++) {
        const model_table few = {tables[side].rows, sj_min(rows[side], roll(&self, 6))};
        statistics[side] = test_input_create(&few, styles[side], keys, 0);
        options.popular[side] = few.count ? &statistics[side].input : NULL;
    }

    sj_result *size_of = NULL;
    const sj_options counting = {.kind = SJ_JOIN_FULL, .nulls_equal = options.nulls_equal};
    sj_count(context, &inputs[0].input, &inputs[1].input, &counting, &size_of, NULL);
    const char *fault = size_of ? NULL : "the count was refused";
    if (size_of && size_of->stats.output_rows <= 30 * most_rows) {
        pair_list expected = model_join(&tables[0], &tables[1], options.kind, options.nulls_equal);
        fault = compare(context, inputs, options, roll(&self, 4) == 3, &expected);
        free(expected.pairs);
    }
    sj_result_release(size_of);
    for (size_t side = 0; side < 2; side++) {
        test_input_release(&inputs[side]);
        test_input_release(&statistics[side]);
        free(tables[side].rows);
    }
    return fault;
}
