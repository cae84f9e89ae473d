/* Forecasts: the load that a strategy would give each worker, from a census instead of from rows.
 *
 * Hashed rows are placed exactly. Rows that are spread, or kept by the worker that scans them, are
 * taken to lie evenly, as they do unless the input is sorted. */
#pragma once

#include "profile/census.h"

/* A join, as far as a census tells. */
typedef struct {
    const sj_census *census;
    sj_planning planning;
    double null_rows[2]; /* those that the join emits */
    double total_load;   /* input plus output rows */
    sj_side build;
} sj_counted_join;

/* The forecast's arrays are in `kept`. */
sj_forecast sj_forecast_strategy(const sj_counted_join *join, const sj_strategy *strategy,
                                 sj_arena *kept);

/* ---- Findings (findings.c) ---- */

/* For sj_profile.findings, from the rest of the profile. */
unsigned sj_find_causes(const sj_profile *profile, const sj_counted_join *join, unsigned dop);
