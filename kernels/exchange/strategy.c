#include "exchange/strategy.h"

static const sj_strategy STRATEGIES[] = {
    {"naive", sj_plan_naive},
    {"hybrid", sj_plan_hybrid},
    {"remapped", sj_plan_remapped},
    {"shared", NULL},
};

const sj_strategy *sj_strategy_at(size_t index) {
    return index < SJ_COUNT(STRATEGIES) ? &STRATEGIES[index] : NULL;
}
