/* adaptive: takes the route that should be quickest, by the bytes over the busiest link and the
 * load of the busiest worker. It weighs hashing and broadcasting, each with rows left where they
 * lie or dealt out. On even keys that comes to plain hashing, or to broadcasting a small side.
 *
 * Where there are no links, dealing out rows that have been sent already costs little. So unless
 * the best of those routes promises to be even, rows are hashed to many more virtual partitions
 * than there are workers. A schedule, made from their real sizes, then says which worker joins
 * what. */
#include <math.h>

#include "exchange/survey.h"

/* Only the ratios of these matter. A worker's time for a row in or out: */
#define ROW_SECONDS 3e-9
#define BYTE_SECONDS 1.5e-10
/* A replica takes as long as this many other rows, since it is built into a table, and every
 * worker's table then outgrows its cache sooner. */
#define REPLICA_ROWS 4
/* Bytes a second that a worker can pass to others within one process. */
#define MEMORY_RATE 4e9
/* The most that a route's estimated overload may be, for it to be taken in place of a schedule. */
#define EVEN_ENOUGH 1.07

enum {
    /* Rows to sample for each worker, from each side: at first, and then if that finds a tail. The
     * first sample can be small, because a route that is chosen on it is audited. */
    FIRST_SAMPLE = 32,
    SECOND_SAMPLE = 128,
    /* Over links, keys far below a worker's share are worth finding, but the sample travels too. */
    LEAST_LINK_SAMPLE = 16 << 10,
    /* Rows up to this size are scheduled sooner than they are looked up among many popular keys. */
    NARROW_ROW_BYTES = 16,
};

typedef struct {
    bool broadcasts;
    sj_side copied; /* if it does */
    bool spreads;   /* the rows of popular keys; under a broadcast, all of the other side's */
    bool deals_nulls;
} choice;

/* Of the busiest worker in each respect. */
typedef struct {
    double bytes_out, bytes_in, load;
    double replicas; /* rows, which are among the load */
} cost;

/* Adds rows that either stay, or are dealt evenly among the workers. */
static void add_free_rows(cost *sum, sj_amount rows, sj_amount work, bool dealt, double row_bytes,
                          double dop) {
    const double travelling_bytes = dealt ? row_bytes * (dop - 1) / dop : 0;
    sum->bytes_out += rows.peak * travelling_bytes;
    sum->bytes_in += rows.total / dop * travelling_bytes;
    sum->load += dealt ? work.total / dop : work.peak;
}

static void add_replicas(cost *sum, sj_amount rows, double row_bytes, double dop) {
    sum->bytes_out += rows.peak * row_bytes * (dop - 1);
    sum->bytes_in += rows.total * row_bytes * (dop - 1) / dop;
    sum->load += rows.total;
    sum->replicas += rows.total * (dop - 1) / dop;
}

static cost cost_of(const sj_planning *planning, const sj_survey *survey, choice way) {
    const double dop = planning->options->dop;
    cost sum = {.load = way.broadcasts ? 0 : survey->ordinary_load};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++) {
        const sj_side_survey *rows = &survey->sides[side];
        const double bytes = planning->row_bytes[side];
        const sj_amount null_work = {2 * rows->nulls.total, 2 * rows->nulls.peak};
        add_free_rows(&sum, rows->nulls, null_work, way.deals_nulls, bytes, dop);
        if (!way.broadcasts) {
            add_free_rows(&sum, rows->popular, rows->popular_work, way.spreads, bytes, dop);
            add_replicas(&sum, (sj_amount){rows->partners, rows->partners / dop}, bytes, dop);
            sum.bytes_out += rows->strays.peak * bytes;
            sum.bytes_in += rows->strays.total / dop * bytes;
        } else if (side == way.copied) {
            add_replicas(&sum, rows->keyed, bytes, dop);
            /* The output of its popular keys is made by a few rows of the other side, which the
             * sample has probably missed. */
            sum.load +=
                fmax((rows->popular_work.total - rows->popular.total) / dop, rows->most_of_a_key);
        } else {
            add_free_rows(&sum, rows->keyed, rows->keyed_work, way.spreads, bytes, dop);
        }
    }
    return sum;
}

static double seconds_of(const sj_planning *planning, cost sum) {
    const double link_rate = planning->options->link_rate;
    const double row_bytes = (planning->row_bytes[SJ_LEFT] + planning->row_bytes[SJ_RIGHT]) / 2;
    const double rows =
        (sum.load + (REPLICA_ROWS - 1) * sum.replicas) * fmax(planning->crowding, 1);
    return fmax(sum.bytes_out, sum.bytes_in) / (link_rate > 0 ? link_rate / 8 : MEMORY_RATE) +
           rows * (ROW_SECONDS + row_bytes * BYTE_SECONDS);
}

static bool has_narrow_rows(const sj_planning *planning) {
    return fmax(planning->row_bytes[SJ_LEFT], planning->row_bytes[SJ_RIGHT]) <= NARROW_ROW_BYTES;
}

/* Whether a route promises to serve as well as a schedule would. In a chain, a schedule also keeps
 * the output placed for the next join, which otherwise only plain hashing does. */
static bool rivals_schedule(const sj_planning *planning, const sj_survey *survey, choice way,
                            cost sum) {
    const bool is_plain = !way.broadcasts && !survey->popular.count;
    const bool looks_up_many = !way.broadcasts && survey->popular.count > SJ_FEW_POPULAR_KEYS;
    return !survey->build_repeats && sum.load <= EVEN_ENOUGH * survey->even_load &&
           (is_plain || !planning->in_chain) && !(looks_up_many && has_narrow_rows(planning));
}

/* False if a schedule is better than any. Of equally quick ways, the one that does least wins. */
static bool choose(const sj_planning *planning, const sj_survey *survey, sj_side build,
                   choice *best) {
    const bool has_links = planning->options->link_rate > 0;
    const bool either_side = has_links && planning->options->build == SJ_BUILD_AUTO;
    double least = INFINITY;
    for (unsigned bits = 0; bits < (either_side ? 12U : 8U); bits++) {
        const choice way = {bits >= 4, bits >= 8 ? sj_other(build) : build, bits & 2, bits & 1};
        const cost sum = cost_of(planning, survey, way);
        if (seconds_of(planning, sum) < least &&
            (has_links || rivals_schedule(planning, survey, way, sum))) {
            least = seconds_of(planning, sum);
            *best = way;
        }
    }
    return least < INFINITY;
}

/* Surveys the rows, and chooses. False if a schedule is better, or if the join has failed. */
static bool find_way(const sj_planning *planning, const sj_route *hashed, sj_survey *survey,
                     choice *way) {
    const size_t dop = hashed->dop, second = dop * SECOND_SAMPLE;
    const size_t first =
        planning->options->link_rate > 0 ? sj_max(second, LEAST_LINK_SAMPLE) : dop * FIRST_SAMPLE;
    if (!sj_survey_make(survey, planning, hashed, first))
        return false;
    if (choose(planning, survey, hashed->build, way))
        return true;
    return survey->has_tail && !survey->build_repeats && !has_narrow_rows(planning) &&
           !planning->in_chain && sj_survey_make(survey, planning, hashed, second) &&
           choose(planning, survey, hashed->build, way);
}

static void follow(const sj_planning *planning, const sj_survey *survey, choice way,
                   sj_route *route) {
    route->tentative = planning->options->link_rate == 0;
    route->nulls[SJ_LEFT] = route->nulls[SJ_RIGHT] =
        way.deals_nulls ? SJ_NULLS_DEALT : SJ_NULLS_KEPT;

    const sj_movement free_rows = way.spreads ? SJ_SPREAD : SJ_KEPT;
    if (way.broadcasts) {
        route->build = way.copied;
        route->ordinary[way.copied] = SJ_REPLICATED;
        route->ordinary[sj_other(way.copied)] = free_rows;
    } else {
        route->popular_rows = free_rows;
        sj_route_set_popular(route, planning->codec, survey->popular.keys, survey->popular.count,
                             planning->arena);
    }
}

void sj_plan_adaptive(const sj_planning *planning, sj_route *route) {
    sj_arena scratch;
    sj_arena_init(&scratch, planning->arena->budget, -1, 0);
    sj_planning surveying = *planning;
    surveying.arena = &scratch;
    sj_survey survey;
    choice way = {false};
    /* A forecast has no rows to sample. It shows the schedule, which any other route must rival. */
    if (!planning->forecasting && find_way(&surveying, route, &survey, &way))
        follow(planning, &survey, way, route);
    else
        *route = sj_route_scheduled(route->dop, route->build, planning->rows);
    sj_arena_release(&scratch);
}
