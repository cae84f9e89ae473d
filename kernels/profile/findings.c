/* Findings: naming the causes of a join's skew. */
#include "profile/forecast.h"

#include <math.h>

/* A cause is named once its load alone is this much of a worker's even share. */
#define SIGNIFICANT_SHARE 0.5
enum {
    FEW_KEYS_PER_WORKER = 4,
    EXPLOSIVE_GROWTH = 10,    /* output rows for each input row */
    PRODUCT_COMPARISONS = 10, /* for each row of input and output */
};

static const char *const FINDINGS[] = {
    ("popular key: one key holds so many rows that plain hashing overloads its worker"),
    ("NULLs: the join keeps many rows whose key is NULL, which plain hashing sends to one worker"),
    ("too few distinct keys: there are not enough of them to give every worker a like share"),
    ("output explosion: keys that repeat on both sides multiply into far more rows than went in"),
    ("product join: matching on only part of the key takes far more comparisons than rows"),
};

const char *sj_finding_text(sj_finding finding) {
    return (size_t)finding < SJ_COUNT(FINDINGS) ? FINDINGS[finding] : NULL;
}

unsigned sj_find_causes(const sj_profile *profile, const sj_counted_join *join, unsigned dop) {
    const double input = (double)profile->rows[SJ_LEFT] + (double)profile->rows[SJ_RIGHT];
    const double significant = dop > 1 ? SIGNIFICANT_SHARE * join->total_load / dop : INFINITY;
    const uint64_t distinct =
        sj_max(profile->distinct_keys[SJ_LEFT], profile->distinct_keys[SJ_RIGHT]);
    bool found[SJ_COUNT(FINDINGS)] = {false};
    /* An emitted NULL row counts twice in the load: once in, and once out. */
    found[SJ_FINDING_NULLS] =
        2 * (join->null_rows[SJ_LEFT] + join->null_rows[SJ_RIGHT]) > significant;
    found[SJ_FINDING_FEW_KEYS] =
        dop > 1 && distinct && distinct < (uint64_t)FEW_KEYS_PER_WORKER * dop;
    found[SJ_FINDING_PRODUCT] = profile->comparisons > PRODUCT_COMPARISONS * join->total_load;
    found[SJ_FINDING_EXPLOSION] = join->total_load > (EXPLOSIVE_GROWTH + 1) * input;
    for (size_t i = 0; i < profile->key_count; i++) {
        const sj_key_summary *key = &profile->keys[i];
        const double rows = (double)key->rows[SJ_LEFT] + (double)key->rows[SJ_RIGHT];
        if (rows + key->output_rows <= significant)
            break;
        if (key->output_rows > EXPLOSIVE_GROWTH * rows)
            found[SJ_FINDING_EXPLOSION] = true;
        else /* If there are few keys, all are heavy. One is popular only if it has twice the mean.
              */
            found[SJ_FINDING_POPULAR_KEY] |=
                !found[SJ_FINDING_FEW_KEYS] || rows * (double)distinct > 2 * input;
    }
    unsigned findings = 0;
    for (size_t i = 0; i < SJ_COUNT(found); i++)
        findings |= (unsigned)found[i] << i;
    return findings;
}
