#include "join/rule.h"

static const sj_rule RULES[] = {
    [SJ_JOIN_INNER] = {.pairs = true},
    [SJ_JOIN_LEFT] = {.pairs = true, .unmatched = {true, false}, .nulls = {true, false}},
    [SJ_JOIN_RIGHT] = {.pairs = true, .unmatched = {false, true}, .nulls = {false, true}},
    [SJ_JOIN_FULL] = {.pairs = true, .unmatched = {true, true}, .nulls = {true, true}},
    [SJ_JOIN_SEMI] = {.matched = {true, false}},
    [SJ_JOIN_ANTI] = {.unmatched = {true, false}, .nulls = {true, false}},
    [SJ_JOIN_NOT_IN] = {.unmatched = {true, false}},
};

sj_rule sj_rule_for(sj_kind kind, size_t right_rows, bool right_has_null) {
    if (kind == SJ_JOIN_NOT_IN && right_has_null)
        return (sj_rule){0};
    return RULES[kind == SJ_JOIN_NOT_IN && right_rows == 0 ? SJ_JOIN_ANTI : kind];
}
