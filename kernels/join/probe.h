/* Probing a table, and emitting what the join kind asks for. Several threads may probe one table.
 */
#pragma once

#include "join/output.h"
#include "join/table.h"

/* `records` are the batch's, or NULL. Returns the comparisons made. */
size_t sj_probe(const sj_table *table, sj_batch batch, const sj_records *records,
                sj_output *output);

/* After the last probe: emits a segment's matched or unmatched build rows, or reports them. */
void sj_probe_finish(const sj_table *table, size_t segment, sj_ledger *ledger, sj_output *output);

/* After the last report: emits those of rows `begin` to `end - 1` that the rule asks for. */
void sj_ledger_settle(const sj_ledger *ledger, const sj_rule *rule, sj_side side, size_t begin,
                      size_t end, sj_output *output);
