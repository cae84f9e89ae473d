/* The choices that depend on sizes: the build side, threads, partitions, one table or many, and
 * filters. None of them changes a result, and only the build side changes which worker a row goes
 * to. */
#pragma once

#include "base/base.h"

/* In bytes. */
typedef struct {
    size_t l2, l3;
} sj_caches;

/* The side that was asked for, or else the smaller one. */
sj_side sj_build_side(sj_build asked, const uint64_t rows[2]);

/* Threads worth waking for this many rows. */
size_t sj_tune_threads(size_t rows);

/* The most bits of key range that an array should cover, instead of a hash table. */
unsigned sj_tune_dense_bits(size_t build_rows);

/* log2 of the partitions for each of `workers` workers, whose tables total `table_bytes`. */
unsigned sj_tune_partition_bits(sj_caches caches, size_t table_bytes, unsigned workers);

/* Whether lookups in a table will mostly come from beyond L2. */
bool sj_tune_is_far(sj_caches caches, size_t table_bytes);

/* Whether some lookups will come from beyond L3. */
bool sj_tune_is_in_memory(sj_caches caches, size_t table_bytes);

/* Whether a join is so small that neither a filter nor partitions could help. */
bool sj_tune_not_worth_sampling(sj_caches caches, size_t table_bytes, size_t probe_rows);

typedef struct {
    size_t bytes;       /* of a single table */
    size_t input_bytes; /* of both sides, once partitioned */
    double lookups;     /* probe rows that will reach the table */
    double new_lines;   /* the share of lookups that need a cache line for the first time */
    bool runs;          /* a match goes on to a group and its run of rows */
    bool filtered;      /* a Bloom filter comes before the table */
    /* The pairs for each lookup, if they are wanted in the probe side's order, which one table
     * keeps. */
    double ordered;
} sj_table_costs;

/* Whether probing one table beats partitioning the probe side. */
bool sj_tune_one_table(sj_caches caches, sj_table_costs costs);

/* How often to double the buckets of a single table, so that fewer lookups overflow. */
unsigned sj_tune_spare_bits(sj_caches caches, size_t table_bytes, size_t lookups);

/* Whether a Bloom filter is worth building; and then whether it is worth using, given the share of
 * probe rows that pass it. */
bool sj_tune_try_filter(sj_caches caches, size_t filter_bytes, size_t build_rows,
                        size_t probe_rows);
bool sj_tune_keep_filter(sj_caches caches, size_t table_bytes, double share_passed);

/* Whether partitions of this total size should be written past the cache. */
bool sj_tune_streaming(sj_caches caches, size_t bytes);
