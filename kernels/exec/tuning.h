/* Every choice that trades on sizes. None of them changes a result, or where a row goes. */
#pragma once

#include "exec/context.h"
#include "local/table.h"

/* Threads worth waking for this many rows. */
unsigned sj_tune_threads(size_t rows, unsigned most);

/* The most bits of key range that an array should cover, instead of a hash table. */
unsigned sj_tune_dense_bits(size_t build_rows);

/* log2 of the partitions for each of `workers` workers, whose tables total `table_bytes`. */
unsigned sj_tune_partition_bits(sj_caches caches, size_t table_bytes, unsigned workers);

/* Whether probing one table of this size beats partitioning the probe side. */
bool sj_tune_one_table(sj_caches caches, const sj_keys *keys, size_t table_bytes);

/* Whether a Bloom filter could pay, should most probe rows turn out to have no partner. */
bool sj_tune_try_filter(sj_caches caches, size_t table_bytes, size_t filter_bytes,
                        size_t build_rows, size_t probe_rows);

/* Whether partitions of this total size should be written past the cache. */
bool sj_tune_streaming(sj_caches caches, size_t bytes);
