#include "cluster/roll_call.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct {
    uint64_t rows[2];
    double bytes[2];
    uint64_t right_has_null;
    uint64_t terms, machine; /* hashes */
    double cpus;             /* of that machine */
} answer;

/* The kernel's random name for this boot. Unlike a host name, it is the same in the containers and
 * namespaces that share a machine's memory and cores. */
static uint64_t name_machine(void) {
    char name[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file) {
        (void)!fgets(name, sizeof name, file);
        (void)fclose(file);
    }
    return XXH3_64bits(name, strlen(name));
}

/* Everything that must be the same on all ranks, as phrases that each end with a zero byte. */
static void print_terms(const sj_attendance *own, FILE *to) {
    const sj_options *options = own->options;
    (void)fprintf(to, "a join of kind %s%c", sj_name(SJ_NAMES_KIND, options->kind), 0);
    (void)fprintf(to, "strategy %s%c", options->strategy, 0);
    (void)fprintf(to, "%zu keys%cnulls_equal %d%c", own->keys, 0, options->nulls_equal, 0);
    (void)fprintf(to, "build %s%c", sj_name(SJ_NAMES_BUILD, options->build), 0);
    (void)fprintf(to, "placed_by %zu%c", options->placed_by, 0);
    (void)fprintf(to, "popular_share %.17g%c", options->popular_share, 0);
    (void)fprintf(to, "link_rate %.17g%c", options->link_rate, 0);
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const sj_wire_writer *table = own->tables[side];
        (void)fprintf(to, "%zu %s columns%c", table->source.input->keys, sj_side_name(side), 0);
        for (size_t c = 0; c < table->source.input->keys; c++) {
            const sj_column kind = sj_decoded_type(&table->source.input->columns[c]);
            (void)fprintf(to, "%s column \"%s\" of Arrow format \"%s\"%s%s%c", sj_side_name(side),
                          table->names[c], kind.format, kind.extension ? " " : "",
                          kind.extension ? kind.extension : "", 0);
        }
    }
    (void)fprintf(to, "%zu columns in the result%c", own->plan->count, 0);
    for (size_t c = 0; c < own->plan->count; c++)
        (void)fprintf(to, "result column \"%s\"%c", own->plan->columns[c].name, 0);
}

/* Fails every rank's job alike, with the first phrase in which `rank` differs from rank 0. */
static void explain_difference(sj_ranks *ranks, unsigned rank, const char *terms, size_t size,
                               sj_arena *arena) {
    const unsigned own = ranks->network->rank;
    const sj_shares all = sj_ranks_share(ranks, terms, own == 0 || own == rank ? size : 0, arena);
    if (!all.bytes)
        return;
    /* Each list is preceded by its length, so the two differ before either ends. */
    const char *first = all.bytes, *other = all.bytes + all.starts[rank];
    while (strcmp(first, other) == 0) {
        other += strlen(first) + 1;
        first += strlen(first) + 1;
    }
    ranks->job->outcome.status = sj_refuse(
        &ranks->job->outcome.error, SJ_INVALID,
        "the ranks must make the same call, but rank 0 has %.200s where rank %u has %.200s", first,
        rank, other);
    ranks->failed = true;
}

static void add_up(const answer *answers, unsigned count, uint64_t machine, sj_totals *totals) {
    *totals = (sj_totals){0};
    for (const answer *each = answers; each < answers + count; each++) {
        for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
            totals->rows[side] += each->rows[side];
            totals->row_bytes[side] += each->bytes[side];
        }
        totals->right_has_null |= each->right_has_null != 0;
        totals->crowding += (each->machine == answers->machine) / answers->cpus;
        totals->neighbours += each->machine == machine;
    }
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        totals->row_bytes[side] /= (double)sj_max(totals->rows[side], 1);
}

bool sj_roll_call(sj_ranks *ranks, const sj_attendance *own, sj_totals *totals, sj_arena *arena) {
    char *terms = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&terms, &size);
    if (text)
        print_terms(own, text);
    if (!text || fclose(text) != 0) {
        free(terms);
        return sj_fail(&ranks->job->outcome, SJ_NO_MEMORY, "out of memory");
    }
    answer mine = {.right_has_null = own->right_has_null,
                   XXH3_64bits(terms, size),
                   name_machine(),
                   (double)sysconf(_SC_NPROCESSORS_ONLN)};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        mine.rows[side] = own->tables[side]->source.rows;
        mine.bytes[side] = (double)mine.rows[side] * sj_wire_row_bytes(own->tables[side]);
    }
    const answer *answers = (answer *)sj_ranks_share(ranks, &mine, sizeof mine, arena).bytes;
    for (unsigned rank = 1; answers && !ranks->failed && rank < ranks->network->ranks; rank++)
        if (answers[rank].terms != answers[0].terms)
            explain_difference(ranks, rank, terms, size, arena);
    free(terms);
    if (!answers || ranks->failed)
        return false;
    add_up(answers, ranks->network->ranks, mine.machine, totals);
    totals->cpus = (unsigned)mine.cpus;
    return true;
}
