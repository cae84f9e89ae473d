/* The vocabulary as text: the one source for flags, Python arguments and result files. */
#include "exchange/strategy.h"

enum { MOST_NAMES = 7 };

static const struct {
    const char *what;
    const char *names[MOST_NAMES];
} SETS[] = {
    [SJ_NAMES_KIND] = {"join kind", {"inner", "left", "right", "full", "semi", "anti", "not_in"}},
    [SJ_NAMES_STRATEGY] = {"strategy"}, /* sj_strategies has the names */
    [SJ_NAMES_ALGORITHM] = {"algorithm", {"auto", "hash", "radix", "merge"}},
    [SJ_NAMES_ISA] = {"instruction set", {"auto", "scalar", "avx2", "neon"}},
    [SJ_NAMES_BUILD] = {"build side", {"auto", "left", "right"}},
    [SJ_NAMES_PHASE] = {"phase", {"plan", "partition", "weigh", "build", "probe", "finish"}},
    [SJ_NAMES_FINDING] = {"finding",
                          {"popular_key", "nulls", "few_keys", "output_explosion", "product_join"}},
};

const char *sj_name(sj_names names, size_t index) {
    if (names == SJ_NAMES_STRATEGY)
        return index <= sj_exchange_count ? sj_strategies[index].name : NULL;
    return (size_t)names < SJ_COUNT(SETS) && index < MOST_NAMES ? SETS[names].names[index] : NULL;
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
