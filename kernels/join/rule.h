/* A join kind, reduced to flags for the rows that it emits. */
#pragma once

#include "base/base.h"

typedef struct {
    bool pairs;
    bool matched[2];   /* by side: each row that has a partner, once and alone */
    bool unmatched[2]; /* each row that has a key but no partner */
    bool nulls[2];     /* each row whose key is NULL */
} sj_rule;

/* NOT IN depends on the whole right side: one NULL there makes it unknown for every left row, and
 * an empty right side makes it true even for NULL. The other kinds ignore the last two arguments.
 */
sj_rule sj_rule_for(sj_kind kind, size_t right_rows, bool right_has_null);

/* Whether a side's rows are emitted alone, according to whether they have matched. */
SJ_INLINE bool sj_needs_marks(const sj_rule *rule, sj_side side) {
    return rule->matched[side] || rule->unmatched[side];
}
