/* The vocabulary as text: the one source for flags, Python arguments and result files. */
#include "exchange/strategy.h"

static const char *const KINDS[] = {"inner", "left", "right", "full", "semi", "anti", "not_in"};
static const char *const ALGORITHMS[] = {"auto", "hash", "radix", "merge"};
static const char *const ISAS[] = {"auto", "scalar", "avx2", "neon"};
static const char *const BUILDS[] = {"auto", "left", "right"};
static const char *const PHASES[] = {"plan", "partition", "weigh", "build", "probe", "finish"};
static const char *const FINDINGS[] = {"popular_key", "nulls", "few_keys", "output_explosion",
                                       "product_join"};

static const struct {
    const char *what;
    const char *const *names;
    size_t count;
} SETS[] = {
    [SJ_NAMES_KIND] = {"join kind", KINDS, SJ_COUNT(KINDS)},
    [SJ_NAMES_STRATEGY] = {"strategy", NULL, 0},
    [SJ_NAMES_ALGORITHM] = {"algorithm", ALGORITHMS, SJ_COUNT(ALGORITHMS)},
    [SJ_NAMES_ISA] = {"instruction set", ISAS, SJ_COUNT(ISAS)},
    [SJ_NAMES_BUILD] = {"build side", BUILDS, SJ_COUNT(BUILDS)},
    [SJ_NAMES_PHASE] = {"phase", PHASES, SJ_COUNT(PHASES)},
    [SJ_NAMES_FINDING] = {"finding", FINDINGS, SJ_COUNT(FINDINGS)},
};

const char *sj_name(sj_names names, size_t index) {
    if (names == SJ_NAMES_STRATEGY)
        return sj_strategy_at(index) ? sj_strategy_at(index)->name : NULL;
    return (size_t)names < SJ_COUNT(SETS) && index < SETS[names].count ? SETS[names].names[index]
                                                                       : NULL;
}

sj_status sj_parse_name(sj_names names, const char *name, size_t *index, sj_error *error) {
    if (!sj_name(names, 0))
        return sj_refuse(error, SJ_INVALID, "there is no set of names numbered %d", (int)names);
    for (*index = 0; sj_name(names, *index); ++*index)
        if (strcmp(name, sj_name(names, *index)) == 0)
            return SJ_OK;
    sj_refuse(error, SJ_INVALID, "unknown %s \"%.100s\"; choose from", SETS[names].what, name);
    for (size_t i = 0; sj_name(names, i); i++)
        sj_error_append(error, "%s %s", i ? "," : "", sj_name(names, i));
    return SJ_INVALID;
}

const char *sj_version(void) {
    return SJ_VERSION;
}
