/* Times the public operator, probed in small batches, beside one whole `hash` join of the same
 * rows. Both run on one thread, and the operator's time includes its build. Every run is verified.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "measure/timing.h"
#include "skewjoin/operator.h"
#include "support/allocator.h"
#include "support/fatal.h"
#include "support/random.h"
#include "workloads/oracle.h"

enum { LEFT_ROWS = 16 << 20, RIGHT_ROWS = 1 << 20, BATCH_ROWS = 2048, REPETITIONS = 7 };

typedef struct {
    const char *name;
    sj_kind kind;
    const char *formats[2]; /* by side: int32 or int64 */
    bool dense;             /* the keys are their numbers, and not scrambled */
    unsigned duplicates;    /* right rows for each key */
    unsigned one_in;        /* left rows for each that has a partner */
} probing_case;

static const probing_case CASES[] = {
    {"int64", SJ_JOIN_INNER, {SJ_INT64, SJ_INT64}, false, 1, 1},
    {"int32", SJ_JOIN_INNER, {SJ_INT32, SJ_INT32}, false, 1, 1},
    {"dense", SJ_JOIN_INNER, {SJ_INT64, SJ_INT64}, true, 1, 1},
    {"1 in 50 matches", SJ_JOIN_INNER, {SJ_INT64, SJ_INT64}, false, 1, 50},
    {"4 rows a key", SJ_JOIN_INNER, {SJ_INT64, SJ_INT64}, false, 4, 1},
    {"full, half match", SJ_JOIN_FULL, {SJ_INT64, SJ_INT64}, false, 1, 2},
    {"anti, half match", SJ_JOIN_ANTI, {SJ_INT64, SJ_INT64}, false, 1, 2},
    {"int64 to int32", SJ_JOIN_INNER, {SJ_INT64, SJ_INT32}, false, 1, 1},
};

static void check(sj_status status, const sj_error *error) {
    if (status != SJ_OK)
        die(EXIT_WRONG, "%s", error->message);
}

static bool is_narrow(const char *format) {
    return strcmp(format, SJ_INT32) == 0;
}

/* Fills in a side's key numbers, and returns its keys. */
static sj_column generate(const probing_case *what, sj_side side, uint32_t *numbers, size_t rows) {
    const size_t keys = RIGHT_ROWS / what->duplicates,
                 width = is_narrow(what->formats[side]) ? 4 : 8;
    void *values = must(malloc(rows * width));
    for (size_t row = 0; row < rows; row++) {
        const uint32_t number = numbers[row] =
            (uint32_t)(side == SJ_LEFT ? random_below(random_at(1, row), keys * what->one_in)
                                       : permute((uint32_t)row, rows, 2) % keys);
        const uint64_t scrambled =
            is_narrow(what->formats[SJ_RIGHT]) ? permute_bits(number, 31, 3) : scramble(number);
        sj_set_code(values, row, width, what->dense ? number : scrambled);
    }
    return (sj_column){what->formats[side], rows, .values = values};
}

/* Writes the cursor's output after the `count` rows in out[], and returns the new count. */
static size_t drain(sj_cursor *cursor, uint32_t first_row, uint32_t *const out[2], size_t count,
                    bool keep) {
    sj_error error;
    for (size_t n = BATCH_ROWS; n == BATCH_ROWS; count += n) {
        const size_t at = keep ? count : 0;
        check(sj_cursor_next(cursor, out[0] + at, out[1] + at, BATCH_ROWS, &n, &error), &error);
        for (size_t i = at; i < at + n; i++)
            out[0][i] += out[0][i] == SJ_NO_ROW ? 0 : first_row;
    }
    return count;
}

/* Returns the output rows. If `keep`, they are all left in out[]. Otherwise one buffer is reused.
 */
static size_t join_in_batches(sj_context *context, const sj_column columns[2], sj_kind kind,
                              uint32_t *const out[2], bool keep) {
    sj_operator *built = NULL;
    sj_session *session = NULL;
    sj_cursor *cursor = NULL;
    sj_error error;
    check(sj_operator_build(context, &(sj_input){&columns[SJ_RIGHT], 1, 1},
                            &(sj_options){.threads = 1}, &built, &error),
          &error);
    check(sj_session_open(built, kind, &session, &error), &error);
    check(sj_cursor_open(session, NULL, NULL, &cursor, &error), &error);
    size_t count = 0;
    sj_column batch = columns[SJ_LEFT];
    for (batch.length = BATCH_ROWS; batch.offset < LEFT_ROWS; batch.offset += BATCH_ROWS) {
        check(sj_cursor_probe(cursor, &(sj_input){&batch, 1, 1}, &error), &error);
        count = drain(cursor, (uint32_t)batch.offset, out, count, keep);
    }
    check(sj_cursor_finish(cursor, &error), &error);
    count = drain(cursor, 0, out, count, keep);
    sj_cursor_release(cursor);
    sj_session_release(session);
    sj_operator_release(built);
    return count;
}

static void verify(digest found, digest expected, const char *name) {
    if (found.rows != expected.rows || found.checksum != expected.checksum)
        die(EXIT_WRONG, "%s: the output is wrong", name);
}

static void time_case(sj_context *context, const probing_case *what, uint32_t *const numbers[2]) {
    const sj_column columns[2] = {generate(what, SJ_LEFT, numbers[SJ_LEFT], LEFT_ROWS),
                                  generate(what, SJ_RIGHT, numbers[SJ_RIGHT], RIGHT_ROWS)};
    const oracle answers =
        oracle_solve((numbered_rows){numbers[SJ_LEFT], 0, LEFT_ROWS},
                     (numbered_rows){numbers[SJ_RIGHT], 0, RIGHT_ROWS}, RIGHT_ROWS, NULL);
    const digest expected = oracle_answer(&answers, what->kind);
    const size_t bytes = (expected.rows + BATCH_ROWS) * sizeof(uint32_t);
    uint32_t *const out[2] = {must(malloc(bytes)), must(malloc(bytes))};
    const sj_options options = {what->kind, .threads = 1, .algorithm = SJ_ALGORITHM_HASH};
    double seconds[3][REPETITIONS + 1]; /* whole, reused and kept; the first of each warms up */
    for (size_t run = 0; run <= REPETITIONS; run++) {
        sj_result *result = NULL;
        sj_error error;
        double began = sj_now();
        check(sj_join(context, &(sj_input){&columns[SJ_LEFT], 1, 1},
                      &(sj_input){&columns[SJ_RIGHT], 1, 1}, &options, &result, &error),
              &error);
        seconds[0][run] = sj_now() - began;
        verify(digest_of(result), expected, what->name);
        sj_result_release(result);
        for (int keep = 0; keep <= 1; keep++) {
            began = sj_now();
            const size_t count = join_in_batches(context, columns, what->kind, out, keep);
            seconds[1 + keep][run] = sj_now() - began;
            const sj_result kept = {.chunks = &(sj_pairs){out[0], out[1], count}, .chunk_count = 1};
            /* A reused buffer leaves only the count to verify. */
            verify(keep ? digest_of(&kept) : (digest){count, expected.checksum}, expected,
                   what->name);
        }
    }
    double ms[3];
    for (size_t way = 0; way < SJ_COUNT(ms); way++)
        ms[way] = 1e3 * median_of(seconds[way] + 1, REPETITIONS);
    printf("%-18s %8.1f %8.1f %5.2fx %8.1f %5.2fx\n", what->name, ms[0], ms[1], ms[1] / ms[0],
           ms[2], ms[2] / ms[0]);
    for (size_t side = 0; side < 2; side++) {
        free((void *)columns[side].values);
        free(out[side]);
    }
}

int main(void) {
    sj_context *context = NULL;
    sj_error error;
    const sj_context_options settings = {.allocator = allocator_start()};
    check(sj_context_create(&settings, &context, &error), &error);
    uint32_t *const numbers[2] = {must(malloc(LEFT_ROWS * sizeof(uint32_t))),
                                  must(malloc(RIGHT_ROWS * sizeof(uint32_t)))};
    printf("16M rows against 1M, in batches of %d. Measured medians of %d runs, in ms.\n\n",
           BATCH_ROWS, REPETITIONS);
    printf("%-18s %8s %15s %15s\n", "case", "whole", "buffer reused", "output kept");
    for (size_t i = 0; i < SJ_COUNT(CASES); i++)
        time_case(context, &CASES[i], numbers);
    free(numbers[SJ_LEFT]);
    free(numbers[SJ_RIGHT]);
    sj_context_destroy(context);
}
