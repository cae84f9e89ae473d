/* What each strategy's route would do to the workers, from counts of keys instead of rows.
 *
 * Hashed rows are placed exactly. Rows that go by row number, or stay with their scanner, are taken
 * to spread evenly, as they do unless the input is sorted. */
#pragma once

#include "exchange/schedule.h"
#include "exchange/strategy.h"

typedef struct {
    sj_planning planning;       /* with its heavy keys */
    const sj_weight *by_worker; /* all keys but NULL, hashed to `dop` homes */
    const sj_weight *by_home;   /* and to sj_schedule_homes */
    double null_rows[2];        /* those that the join keeps */
    double work;                /* input plus output rows */
    sj_side build;
} sj_census;

/* Its arrays are in `lasting`. */
sj_forecast sj_forecast_strategy(const sj_census *census, const sj_strategy *strategy,
                                 sj_arena *lasting);
