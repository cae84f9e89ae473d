#include "tests/random_cluster.h"

#include <stdlib.h>

#include "api/cluster.h"
#include "tests/random_gather.h"
#include "tests/thread_ranks.h"

enum { MOST_COLUMNS = 2 + 2 * MODEL_KEYS };

/* A rank's rows of one side: the keys, and then each row's number in the whole table. */
typedef struct {
    test_input keys;
    uint32_t *numbers;
    sj_input table;
} shard;

typedef struct {
    const cluster_case *join;
    const sj_context *tuning;
    shard shards[MOST_THREAD_RANKS][2];
    sj_output_column columns[MOST_COLUMNS];
    size_t count;
    sj_owned_column *made[MOST_THREAD_RANKS][MOST_COLUMNS];
    sj_gathered gathered[MOST_THREAD_RANKS];
    sj_status statuses[MOST_THREAD_RANKS];
} cluster;

static shard roll_shard(dice *self, const cluster_case *join, sj_side side, size_t first,
                        size_t end) {
    const size_t keys = join->inputs->input.keys;
    const model_table rows = {join->tables[side].rows + first, end - first};
    shard made = {roll_input(self, &rows, join->styles[side], keys),
                  test_allocate(rows.count * sizeof(uint32_t))};
    for (size_t row = first; row < end; row++)
        made.numbers[row - first] = (uint32_t)row;
    const sj_input *input = &made.keys.input;
    sj_column *columns = test_allocate(input->chunks * (keys + 1) * sizeof *columns);
    for (size_t chunk = 0, offset = 0; chunk < input->chunks; chunk++) {
        const sj_column *own = memcpy(&columns[chunk * (keys + 1)], &input->columns[chunk * keys],
                                      keys * sizeof *columns);
        columns[chunk * (keys + 1) + keys] =
            (sj_column){"I", own->length, made.numbers, .offset = offset};
        offset += own->length;
    }
    made.table = (sj_input){columns, keys + 1, input->chunks};
    return made;
}

static void want_columns(cluster *self) {
    static const uint32_t NO_ROW = SJ_NO_ROW;
    const size_t keys = self->join->inputs->input.keys;
    self->columns[self->count++] = (sj_output_column){{keys, SJ_NO_COLUMN}, "", &NO_ROW};
    self->columns[self->count++] = (sj_output_column){{SJ_NO_COLUMN, keys}, "", &NO_ROW};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        for (size_t key = 0; key < keys; key++)
            if (can_be_gathered(&self->join->inputs[side].input.columns[key])) {
                self->columns[self->count] = (sj_output_column){{SJ_NO_COLUMN, SJ_NO_COLUMN}, ""};
                self->columns[self->count++].from[side] = key;
            }
}

static void join_on_rank(void *state, const sj_network *network) {
    static const char *const NAMES[MODEL_KEYS + 1] = {"a", "b", "c", "d"};
    cluster *self = state;
    const unsigned rank = network->rank;
    /* Making a context takes longer than most of these joins, so each rank keeps its own. */
    static sj_context *contexts[MOST_THREAD_RANKS];
    if (!contexts[rank] &&
        sj_context_create(&(sj_context_options){.unpinned = true}, &contexts[rank], NULL) != SJ_OK)
        abort();
    sj_context *context = contexts[rank];
    context->caches = self->tuning->caches;
    context->hash_mask = self->tuning->hash_mask;
    sj_options options = self->join->options;
    options.dop = 0;
    options.strategy = strcmp(options.strategy, "shared") == 0 ? NULL : options.strategy;
    options.popular[rank % 2] = NULL; /* the ranks need not all be told the same */
    const shard *shards = self->shards[rank];
    const sj_cluster_call call = {network,
                                  {{&shards[SJ_LEFT].table, &shards[SJ_RIGHT].table},
                                   .columns = self->columns,
                                   .count = self->count},
                                  shards->keys.input.keys,
                                  {NAMES, NAMES}};
    self->gathered[rank].columns = self->made[rank];
    self->statuses[rank] =
        sj_cluster_join(context, &call, &options, &self->gathered[rank], NULL, NULL);
}

static uint32_t *list_numbers(const sj_owned_column *column, size_t rows) {
    uint32_t *numbers = test_allocate(rows * sizeof *numbers), *next = numbers;
    for (const sj_column *chunk = column->chunks; chunk < column->chunks + column->chunk_count;
         next += chunk++->length)
        if (chunk->length)
            sj_copy_rows(next, chunk->values, chunk->offset, chunk->length);
    return numbers;
}

static const char *check_rank(const cluster *self, unsigned rank, pair_list *found) {
    if (self->statuses[rank] != SJ_OK)
        return "the join across ranks was refused";
    sj_owned_column *const *made = self->made[rank];
    const size_t rows = self->gathered[rank].rows;
    uint32_t *numbers[] = {list_numbers(made[SJ_LEFT], rows), list_numbers(made[SJ_RIGHT], rows)};
    pair_list_add(found, &(sj_pairs){numbers[SJ_LEFT], numbers[SJ_RIGHT], rows});
    const char *fault = NULL;
    for (size_t c = 2; c < self->count; c++) {
        const sj_side side = self->columns[c].from[SJ_LEFT] == SJ_NO_COLUMN ? SJ_RIGHT : SJ_LEFT;
        /* Each shard is written anew, and a float may then be another zero or NaN. */
        const char *format = self->join->styles[side][self->columns[c].from[side]].format;
        if (!strchr("fg", *format) &&
            !column_follows_rows(made[c], &self->join->inputs[side].input,
                                 self->columns[c].from[side], numbers[side], rows))
            fault = "a column differs from its input after crossing ranks";
    }
    free(numbers[SJ_LEFT]);
    free(numbers[SJ_RIGHT]);
    return fault;
}

const char *compare_across_ranks(dice *self, const sj_context *context, const cluster_case *join,
                                 pair_list *expected) {
    static const unsigned RANKS[] = {3, 4, 2, 1, MOST_THREAD_RANKS};
    const unsigned ranks = PICK(self, RANKS);
    cluster all = {join, context};
    want_columns(&all);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        for (size_t rank = 0, first = 0, end = 0; rank < ranks; rank++, first = end) {
            const size_t rest = join->tables[side].count - first;
            end = first +
                  (rank + 1 == ranks ? rest : sj_min(rest, rest * roll(self, 4) / (ranks - rank)));
            all.shards[rank][side] = roll_shard(self, join, side, first, end);
        }
    run_on_thread_ranks(ranks, join_on_rank, &all);

    pair_list found = {0};
    const char *fault = NULL;
    for (unsigned rank = 0; rank < ranks; rank++) {
        fault = fault ? fault : check_rank(&all, rank, &found);
        for (size_t c = 0; c < all.count; c++)
            sj_owned_column_release(all.made[rank][c]);
        for (shard *each = all.shards[rank]; each < all.shards[rank] + 2; each++) {
            test_input_release(&each->keys);
            free(each->numbers);
            free((void *)each->table.columns);
        }
    }
    if (!fault && !pair_lists_equal(&found, expected))
        fault = "the ranks' rows differ from the model's";
    free(found.pairs);
    return fault;
}
