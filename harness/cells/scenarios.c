/* The table of scenarios: experiments modelled on articles that report skew in Oracle and Teradata.
 * The articles give times but not tables; docs/scenarios.md has the sources. */
#include "base/base.h"
#include "cells/presets.h"

static const preset_part HOT_KEY[] = {
    {"serial", "--strategy naive --dop 1", "57 s", 57},
    {"skewed", "--strategy naive", "45 s, 1.27x", 45},
    {"cured", "--strategy hybrid,remapped,adaptive", "15 s, 3.8x", 15},
    {0},
};

static const preset_part NULL_OUTER[] = {
    {"serial", "--strategy naive --dop 1", "52 s", 52},
    {"skewed", "--strategy naive,hybrid", "45 s, 1.16x", 45},
    {"cured", "--strategy remapped,split,adaptive", "15 s, 3.5x", 15},
    {0},
};

static const preset_part PRODUCT_JOIN[] = {
    {"10 rows a user", "--group-rows 10 --placed-by 1 --algorithm merge", "100 tests a user", 0},
    {"100 rows a user", "--group-rows 100 --placed-by 1 --algorithm merge", "10,000 a user", 0},
    {"1000 rows a user", "--group-rows 1000 --placed-by 1 --algorithm merge", "1,000,000 a user",
     0},
    {"redistributed", "--group-rows 1000 --algorithm merge", "its remedy", 0},
    {"whole-key hash", "--group-rows 1000 --placed-by 1 --algorithm hash", NULL, 0},
    {0},
};

static const preset_part HYBRID_CHAIN[] = {
    {"both skewed", "--strategy naive", "3 exchanges", 0},
    {"skewed again", "--strategy hybrid", "4, one buffered", 0},
    {"cured", "--strategy adaptive", NULL, 0},
    {0},
};

static const preset_part OUTER_CHAIN[] = {
    {"skewed", "--strategy naive", "2nd join skewed", 0},
    {"uninformed", "--strategy prpd --statistics none", "2nd join skewed", 0},
    {"informed", "--strategy prpd", "balanced", 0},
    {"cured", "--strategy adaptive --statistics none", NULL, 0},
    {0},
};

static const preset SCENARIOS[] = {
    {"hot-key", "75% of the foreign keys are one value", 3,
     "--hot-fraction 0.75 --row-cost 200 --dop 4 --payload 32", HOT_KEY, .scenario = true},
    {"null-outer", "an outer join whose foreign keys are mostly NULL", 3,
     "--join left --null-fraction 0.75 --row-cost 200 --dop 4 --payload 32", NULL_OUTER,
     .scenario = true},
    {"product-join", "a merge join of tables that are placed by part of the key", 3,
     "--key composite --left-rows 100000 --right-rows 100000 --strategy naive --dop 4 --payload 32",
     PRODUCT_JOIN, .scenario = true},
    {"hybrid-chain", "two joins on one key, of which the first is skewed", 3,
     "--chain same-key --hot-fraction 0.75 --dop 4 --payload 32", HYBRID_CHAIN, .scenario = true},
    {"outer-chain", "one outer join's padding is the next one's NULL keys", 3,
     "--chain padded --join left --match-rate 0.05 --dop 4 --payload 32", OUTER_CHAIN,
     .scenario = true},
};

const preset *scenario_at(size_t index) {
    return index < SJ_COUNT(SCENARIOS) ? &SCENARIOS[index] : NULL;
}
