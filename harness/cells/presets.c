/* The table of presets. */
#include "cells/presets.h"

#include "base/base.h"

static const preset_part QUICK[] = {
    {NULL, .flags = "--skew 0,0.75,1.25,2 --null-fraction 0,0.5,0.9"},
    {0},
};

/* Copying 2M rows to each of 256 workers would take longer than all the other cells together. */
static const preset_part FULL[] = {
    {.flags = "--join left --skew 0,0.75,1.25,2 --null-fraction 0,0.5,0.99"},
    {.flags = "--join left --hot-fraction 0.1,0.75,0.99"},
    {.flags = "--left-rows 256K --right-rows 256K --skew 0.7 --right-skew 0.7"},
    {.flags = "--join left --skew 0,2 --null-fraction 0,0.99 --strategy broadcast --dop 1,2,4"},
    {0},
};

static const preset_part CLUSTER[] = {
    {.flags = "--hot-fraction 0,0.25,0.5,0.75"},
    {.flags = "--null-fraction 0.25,0.5,0.75"},
    {0},
};

static const preset_part LINKS[] = {
    {.flags = "--skew 0,0.75,1.25,2 --null-fraction 0,0.5,0.9"},
    {.flags = "--layout sorted --skew 0,1.25 --null-fraction 0,0.5"},
    {.flags = "--layout spread,sorted --hot-fraction 0.75"},
    {.flags = "--layout spread,sorted --skew 0.5 --right-skew 0.5"},
    {.flags = "--skew 1 --right-skew 0.1"},
    {0},
};

static const preset_part CI[] = {
    {.flags = "--join left --skew 0,1.25 --null-fraction 0,0.75"},
    {.flags = "--join full --hot-fraction 0.75 --match-rate 0.5 --duplicates 4 --key int32,uuid"},
    {.flags = "--join inner --skew 1 --chain same-key"},
    {.flags = "--join left --hot-fraction 0.5 --null-fraction 0.25 --payload 32"},
    {.flags = "--join semi --algorithm hash,radix,merge --strategy shared --dop 1"},
    {0},
};

static const preset_part TIMES[] = {
    {"cached", .flags = "--left-rows 4M --right-rows 16K"},
    {"radix", .flags = "--left-rows 2M --right-rows 1M"},
    {"int32", .flags = "--left-rows 2M --right-rows 1M --key int32 --match-rate 0.5 --join full"},
    {"nulls", .flags = "--left-rows 8M --right-rows 16K --null-fraction 0.5 --join left"},
    {"repeats", .flags = "--left-rows 512K --right-rows 512K --duplicates 16"},
    {"strings", .flags = "--left-rows 512K --right-rows 16K --key string,uuid"},
    {"exchange", .flags = "--left-rows 1M --right-rows 512K --skew 1.25 --dop 16 --strategy "
                          "naive,remapped,adaptive"},
    {"payload", .flags =
                    "--left-rows 512K --right-rows 64K --hot-fraction 0.5 --payload 32 --dop 4 "
                    "--strategy remapped"},
    {0},
};

static const preset_part PANEL[] = {
    {"tiny", .flags = "--left-rows 16K --right-rows 1K"},
    {"cached", .flags = "--left-rows 32M --right-rows 16K"},
    {"medium", .flags = "--left-rows 32M --right-rows 1M"},
    {"large", .flags = "--left-rows 64M --right-rows 16M"},
    {"equal32", .flags = "--left-rows 32M --right-rows 32M --key int32"},
    {"dense", .flags = "--left-rows 32M --right-rows 1M --key int32 --layout dense"},
    {"zipf", .flags = "--left-rows 32M --right-rows 8M --skew 1.25"},
    {"null-outer", .flags = "--left-rows 32M --right-rows 2M --null-fraction 0.9 --join left"},
    {"selective", .flags = "--left-rows 32M --right-rows 2M --match-rate 0.05"},
    {"many-many", .flags = "--left-rows 4M --right-rows 4M --duplicates 16"},
    {"both-skewed", .flags = "--left-rows 1M --right-rows 1M --skew 0.7 --right-skew 0.7"},
    {"composite", .flags = "--left-rows 8M --right-rows 8M --key composite"},
    {"string", .flags = "--left-rows 8M --right-rows 1M --key string"},
    {"anti", .flags = "--left-rows 32M --right-rows 2M --match-rate 0.5 --join anti"},
    {"full", .flags = "--left-rows 8M --right-rows 8M --match-rate 0.5 --join full"},
    {0},
};

static const preset_part ODD[] = {
    {"hundred", .flags = "--left-rows 100 --right-rows 37"},
    {"thousands", .flags = "--left-rows 7001 --right-rows 5003 --join left --match-rate 0.8"},
    {"mid-size", .flags = "--left-rows 777777 --right-rows 123457 --key int32"},
    {"sorted", .flags = "--left-rows 12000000 --right-rows 3000000 --layout sorted"},
    {"uuid", .flags = "--left-rows 5000000 --right-rows 700000 --key uuid"},
    {"decimal", .flags = "--left-rows 6000000 --right-rows 300000 --key decimal"},
    {"float",
     .flags = "--left-rows 6000000 --right-rows 900000 --key float64 --join semi --match-rate 0.3"},
    {"few-kept", .flags = "--left-rows 20000 --right-rows 11000000 --join left --match-rate 0.5"},
    {"repeats", .flags = "--left-rows 9000000 --right-rows 7000000 --duplicates 5000 --join semi"},
    {"fan-out", .flags = "--left-rows 30000 --right-rows 3000000 --duplicates 1000 --join right"},
    {0},
};

static const preset PRESETS[] = {
    {"quick", "skew x NULL fraction x DOP, in about 90 seconds", 3,
     "--join left --payload 32 --dop 1,2,4,8,16,64,256 "
     "--strategy naive,hybrid,remapped,adaptive,shared",
     .parts = QUICK},
    {"full", "every strategy, with hot keys and skew on both sides too", 3,
     "--payload 32 --dop 1,2,4,64,256 --strategy naive,hybrid,remapped,split,prpd,adaptive,shared",
     .parts = FULL},
    {"cluster", "one popular key, and NULLs, at sizes that suit slow links", 3,
     "--left-rows 4M --right-rows 256K --join left --payload 32 --dop 8 --strategy "
     "naive,hybrid,remapped,adaptive",
     .parts = CLUSTER},
    {"links", "every exchange at those sizes, also on sorted rows and on skew on both sides", 3,
     "--left-rows 4M --right-rows 256K --join left --payload 32 --dop 8 --strategy "
     "naive,hybrid,remapped,split,broadcast,prpd,adaptive",
     .parts = LINKS},
    {"ci", "small, with the same counted figures on every machine", 1,
     "--left-rows 256K --right-rows 64K --threads 1 --dop 4,32 --strategy "
     "naive,hybrid,remapped,split,broadcast,prpd,adaptive,shared",
     CI, .fixed_tuning = true},
    {"times", "short joins that between them use every kernel, for comparing builds", 5,
     "--strategy shared", .parts = TIMES},
    {"panel", "fifteen kinds of input, for the speed of `shared`", 5, "--strategy shared",
     .parts = PANEL},
    {"odd", "ten more, of odd sizes and shapes", 5, "--strategy shared", .parts = ODD},
    {"kernels", "each primitive, scalar beside vector, and the limits", 5, .parts = NULL},
    {"limits", "this machine's memory bandwidth and random access", 5, .limits_only = true},
};

const preset *preset_at(size_t index) {
    return index < SJ_COUNT(PRESETS) ? &PRESETS[index] : NULL;
}
