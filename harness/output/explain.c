/* Prints the sections of --explain from a join's statistics. */
#include "output/explain.h"

#include <inttypes.h>
#include <stdio.h>

#include "measure/figures.h"

enum { MOST_WORKERS_SHOWN = 16, MOST_KEYS_SHOWN = 5 };

static const char *const TABLES[] = {"left", "right", "third"};

/* Teradata's skew factor: 0 if all workers have the same, and near 100 if one has everything. */
static double skew_factor(uint64_t total, uint64_t most, unsigned dop) {
    return most ? 100 * (1 - (double)total / dop / (double)most) : 0;
}

static void print_plan(const sj_stats *join, size_t index, sj_kind kind, size_t first_exchange) {
    uint64_t scanned = 0;
    for (size_t w = 0; w < join->dop; w++)
        scanned += join->workers[w].rows_scanned;
    printf("  Join %zu: %s, %s algorithm, build side %s, DOP %u -> %" PRIu64 " rows\n", index + 1,
           sj_name(SJ_NAMES_KIND, kind), sj_name(SJ_NAMES_ALGORITHM, join->algorithm),
           TABLES[join->build], join->dop, join->output_rows);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const char *method = join->exchanges[side];
        if (side == SJ_LEFT && index > 0)
            printf("    %-5s output of join %zu%s", TABLES[side], index,
                   method ? ", buffered" : "");
        else
            printf("    %-5s scan of table %s%s", TABLES[side], TABLES[side + index],
                   scanned > join->input_rows[SJ_LEFT] + join->input_rows[SJ_RIGHT] ? ", twice"
                                                                                    : "");
        printf(" (%" PRIu64 " rows) -> ", join->input_rows[side]);
        if (method)
            printf("exchange %zu: %s\n", ++first_exchange, method);
        else
            puts(join->exchanged ? "stays where it is" : "shared by all threads");
    }
}

/* Prints what each worker sent and received. Of many workers, only the first few and the one that
 * received most are shown. */
static void print_exchange(const sj_stats *join, sj_side side, size_t number) {
    uint64_t total = 0;
    size_t busiest = 0;
    for (size_t w = 0; w < join->dop; w++) {
        const sj_worker_stats *worker = &join->workers[w];
        total += worker->rows_received[side];

        busiest =
            worker->rows_received[side] > join->workers[busiest].rows_received[side] ? w : busiest;
    }
    const uint64_t row_bytes = join->row_bytes[side];
    printf("  Exchange %zu, skew factor %.0f\n    %6s %12s %13s %13s %14s\n", number,
           skew_factor(total, join->workers[busiest].rows_received[side], join->dop), "worker",
           "rows sent", "bytes sent", "rows received", "bytes received");
    for (size_t w = 0; w < join->dop; w++) {
        const uint64_t sent = join->workers[w].rows_sent[side],
                       received = join->workers[w].rows_received[side];
        if (w < MOST_WORKERS_SHOWN || w == busiest)
            printf("    %6zu %12" PRIu64 " %13" PRIu64 " %13" PRIu64 " %14" PRIu64 "\n", w, sent,
                   sent * row_bytes, received, received * row_bytes);
    }
    if (join->dop > MOST_WORKERS_SHOWN)
        printf("    (the first %d and the busiest of %u)\n", MOST_WORKERS_SHOWN, join->dop);
}

static void print_keys(const sj_stats *join) {
    const sj_profile *profile = join->profile;
    const double even =
        (double)(profile->rows[SJ_LEFT] + profile->rows[SJ_RIGHT] + join->output_rows) / join->dop;
    printf("  NULL keys: %" PRIu64 " left, %" PRIu64 " right. Distinct keys: %" PRIu64
           " left, %" PRIu64 " right.\n",
           profile->null_rows[SJ_LEFT], profile->null_rows[SJ_RIGHT],
           profile->distinct_keys[SJ_LEFT], profile->distinct_keys[SJ_RIGHT]);
    printf("  Popular keys that the strategy found: %zu\n", join->popular_keys);
    for (size_t i = 0; i < sj_min(profile->key_count, MOST_KEYS_SHOWN); i++) {
        const sj_key_summary *key = &profile->keys[i];
        const sj_side side = key->example[SJ_LEFT] == SJ_NO_ROW ? SJ_RIGHT : SJ_LEFT;
        const double share =
            ((double)(key->rows[SJ_LEFT] + key->rows[SJ_RIGHT]) + key->output_rows) / even;
        if (share < 0.05)
            break;
        printf("    heavy key, in %s row %u: %" PRIu64 " x %" PRIu64
               " rows -> %.0f, %.2f of an even share",
               TABLES[side], key->example[side], key->rows[SJ_LEFT], key->rows[SJ_RIGHT],
               key->output_rows, share);
        printf(key->workers ? ", on %u worker%s\n" : "\n", key->workers,
               key->workers == 1 ? "" : "s");
    }
}

static void print_diagnosis(const sj_stats *join) {
    uint64_t total = 0, most = 0;
    for (size_t w = 0; w < join->dop; w++) {
        total += join->workers[w].load;
        most = sj_max(most, join->workers[w].load);
    }
    const double skew = skew_factor(total, most, join->dop);
    printf("  Overload %.2f, skew factor %.0f, %" PRIu64 " copied rows, %" PRIu64 " comparisons.\n",
           join->overload, skew, join->replicated_rows, join->comparisons);
    printf("  Diagnosis: the workers are %s", skew < 15 ? "balanced" : "unbalanced");
    if (skew < 15 && join->overload > 1.2)
        printf(", but copies add to every one's load");
    if (!join->profile) {
        puts(".");
        return;
    }
    puts(join->profile->findings ? ". In the data:" : ", and nothing in the data stands out.");
    for (sj_finding finding = 0; sj_finding_text(finding); finding++)
        if (join->profile->findings >> finding & 1)
            printf("    - %s\n", sj_finding_text(finding));
}

void explain(const sj_stats *joins, size_t count, sj_kind kind) {
    for (size_t index = 0; index < count; index++) {
        size_t exchange = count_exchanges(joins, index);
        putchar('\n');
        print_plan(&joins[index], index, kind, exchange);
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
            if (joins[index].exchanges[side])
                print_exchange(&joins[index], side, ++exchange);
        if (joins[index].profile) /* which needs all the keys in one process */
            print_keys(&joins[index]);
        print_diagnosis(&joins[index]);
    }
    putchar('\n');
}
