#include "presets.h"

#include "base/base.h"

static const preset_part QUICK[] = {
    {NULL, "--skew 0,0.75,1.25,2 --null-fraction 0,0.5,0.9"},
    {0},
};

static const preset_part FULL[] = {
    {NULL, "--join left --skew 0,0.5,1,1.25,2 --null-fraction 0,0.5,0.9,0.99"},
    {NULL, "--hot-fraction 0.1,0.75,0.99"},
    {NULL, "--left-rows 512K --right-rows 512K --skew 0.7 --right-skew 0.7"},
    {0},
};

static const preset_part CI[] = {
    {NULL, "--join left --skew 0,1.25 --null-fraction 0,0.75"},
    {NULL, "--join full --hot-fraction 0.75 --match-rate 0.5 --duplicates 4 --key int32,uuid"},
    {0},
};

static const preset_part PANEL[] = {
    {"tiny", "--left-rows 16K --right-rows 1K"},
    {"cached", "--left-rows 32M --right-rows 16K"},
    {"medium", "--left-rows 32M --right-rows 1M"},
    {"large", "--left-rows 64M --right-rows 16M"},
    {"equal32", "--left-rows 32M --right-rows 32M --key int32"},
    {"dense", "--left-rows 32M --right-rows 1M --key int32 --layout dense"},
    {"zipf", "--left-rows 32M --right-rows 8M --skew 1.25"},
    {"null-outer", "--left-rows 32M --right-rows 2M --null-fraction 0.9 --join left"},
    {"selective", "--left-rows 32M --right-rows 2M --match-rate 0.05"},
    {"many-many", "--left-rows 4M --right-rows 4M --duplicates 16"},
    {"both-skewed", "--left-rows 1M --right-rows 1M --skew 0.7 --right-skew 0.7"},
    {"composite", "--left-rows 8M --right-rows 8M --key composite"},
    {"string", "--left-rows 8M --right-rows 1M --key string"},
    {"anti", "--left-rows 32M --right-rows 2M --match-rate 0.5 --join anti"},
    {"full", "--left-rows 8M --right-rows 8M --match-rate 0.5 --join full"},
    {0},
};

static const preset_part ODD[] = {
    {"hundred", "--left-rows 100 --right-rows 37"},
    {"thousands", "--left-rows 7001 --right-rows 5003 --join left --match-rate 0.8"},
    {"mid-size", "--left-rows 777777 --right-rows 123457 --key int32"},
    {"sorted", "--left-rows 12000000 --right-rows 3000000 --layout sorted"},
    {"uuid", "--left-rows 5000000 --right-rows 700000 --key uuid"},
    {"decimal", "--left-rows 6000000 --right-rows 300000 --key decimal"},
    {"float", "--left-rows 6000000 --right-rows 900000 --key float64 --join semi --match-rate 0.3"},
    {"few-kept", "--left-rows 20000 --right-rows 11000000 --join left --match-rate 0.5"},
    {"repeats", "--left-rows 9000000 --right-rows 7000000 --duplicates 5000 --join semi"},
    {"fan-out", "--left-rows 30000 --right-rows 3000000 --duplicates 1000 --join right"},
    {0},
};

static const preset PRESETS[] = {
    {"quick", "skew x NULL fraction x DOP, in about a minute", 3,
     "--join left --dop 1,2,4,8,16,64,256", .parts = QUICK},
    {"full", "a finer grid, with hot keys and skew on both sides", 5, "--dop 1,2,4,16,64,256",
     .parts = FULL},
    {"ci", "small, with the same counted figures on every machine", 3,
     "--left-rows 512K --right-rows 256K --threads 2 --dop 2,64", CI, .fixed_tuning = true},
    {"panel", "fifteen kinds of input, for the speed of `shared`", 5, "--strategy shared",
     .parts = PANEL},
    {"odd", "ten more, of odd sizes and shapes", 5, "--strategy shared", .parts = ODD},
    {"kernels", "each primitive, scalar beside vector, and the limits", 5, .parts = NULL},
    {"limits", "this machine's memory bandwidth and random access", 5, .limits_only = true},
};

const preset *preset_at(size_t index) {
    return index < SJ_COUNT(PRESETS) ? &PRESETS[index] : NULL;
}
