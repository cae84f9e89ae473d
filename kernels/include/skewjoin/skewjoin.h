/* libskewjoin: in-memory equi-joins of Arrow-layout key columns. docs/c-api.md is the manual.
 *
 * In every options struct, zero means the default. No function prints or aborts: each returns a
 * status and, if `error` is not NULL, a message. */
#ifndef SKEWJOIN_H
#define SKEWJOIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SJ_API __attribute__((visibility("default")))

#define SJ_MAX_DOP 4096
#define SJ_MAX_THREADS 1024
#define SJ_MAX_KEYS 64
#define SJ_MAX_TABLES 32
#define SJ_MAX_PAYLOAD 4096
#define SJ_MAX_ROWS (UINT32_MAX - 1)
#define SJ_NO_ROW UINT32_MAX

/* ---- Errors ---- */

typedef enum {
    SJ_OK,
    SJ_INVALID,   /* a bad option or a malformed input */
    SJ_BAD_TYPE,  /* a key type that cannot be joined, or two that cannot be compared */
    SJ_NO_MEMORY, /* the memory limit or the allocator refused */
    SJ_CANCELLED, /* a callback asked to stop */
    SJ_SYSTEM     /* the operating system refused a thread, a binding or the topology */
} sj_status;

typedef struct {
    char message[512];
} sj_error;

/* ---- Vocabulary ---- */

typedef enum {
    SJ_JOIN_INNER,
    SJ_JOIN_LEFT,
    SJ_JOIN_RIGHT,
    SJ_JOIN_FULL,
    SJ_JOIN_SEMI,
    SJ_JOIN_ANTI,
    SJ_JOIN_NOT_IN
} sj_kind;

typedef enum {
    SJ_ALGORITHM_AUTO,
    SJ_ALGORITHM_HASH,
    SJ_ALGORITHM_RADIX,
    SJ_ALGORITHM_MERGE
} sj_algorithm;
typedef enum { SJ_ISA_AUTO, SJ_ISA_SCALAR, SJ_ISA_AVX2, SJ_ISA_NEON } sj_isa;
typedef enum { SJ_BUILD_AUTO, SJ_BUILD_LEFT, SJ_BUILD_RIGHT } sj_build;
typedef enum { SJ_LEFT, SJ_RIGHT } sj_side;

typedef enum {
    SJ_PHASE_PLAN,      /* measuring key ranges, finding popular keys */
    SJ_PHASE_PARTITION, /* scanning, encoding and copying rows to their partition or worker */
    SJ_PHASE_WEIGH,     /* "adaptive": finding out how much work each virtual partition is */
    SJ_PHASE_BUILD,
    SJ_PHASE_PROBE,
    SJ_PHASE_FINISH, /* emitting rows whose match marks several workers held */
    SJ_PHASE_COUNT
} sj_phase;

typedef enum {
    SJ_NAMES_KIND,
    SJ_NAMES_STRATEGY,
    SJ_NAMES_ALGORITHM,
    SJ_NAMES_ISA,
    SJ_NAMES_BUILD,
    SJ_NAMES_PHASE,
    SJ_NAMES_FINDING
} sj_names;

/* The name of an enumerator, or of the index-th strategy. NULL past the last. */
SJ_API const char *sj_name(sj_names names, size_t index);

/* The inverse of sj_name. The message for an unknown name lists the known ones. */
SJ_API sj_status sj_parse_name(sj_names names, const char *name, size_t *index, sj_error *error);

SJ_API bool sj_isa_available(sj_isa isa);
SJ_API const char *sj_version(void);

/* ---- Context: threads, pinning and memory ---- */

typedef struct {
    /* Called from any thread. `node` is the operating system's number of the NUMA node that will
     * use the memory, or -1 for any. Returns NULL on failure. */
    void *(*allocate)(void *state, size_t size, size_t alignment, int node);
    void (*release)(void *state, void *memory, size_t size);
    void *state;
} sj_allocator;

typedef struct {
    sj_allocator allocator; /* default: huge pages, placed by first touch */
    size_t retain_limit;    /* bytes kept between joins; default: a quarter of those available */
    size_t l2_bytes;        /* cache sizes to tune for; default: hwloc's */
    size_t l3_bytes;
    /* By default a join's threads are pinned only if it takes every allowed core, so that processes
     * which take fewer do not all take the same ones. */
    bool unpinned; /* never pin */
    bool pinned;   /* always pin, and fail if the system refuses */
} sj_context_options;

typedef struct {
    int cpu, node; /* the operating system's numbers */
} sj_place;

typedef struct {
    const char *cpu_model;
    unsigned cpus, cores, nodes; /* those that the process may use */
    unsigned default_threads;
    const sj_place *places; /* if thread t is pinned, it is to places[t % cpus] */
    size_t l2_bytes, l3_bytes;
} sj_machine;

typedef struct sj_context sj_context;

SJ_API sj_status sj_context_create(const sj_context_options *options, sj_context **context,
                                   sj_error *error);
/* Results stay valid after their context is gone. */
SJ_API void sj_context_destroy(sj_context *context);
/* Valid until a join finds that the allowed CPUs have changed. */
SJ_API const sj_machine *sj_context_machine(const sj_context *context);
/* Gives retained memory back to the allocator, and returns its size. */
SJ_API size_t sj_context_trim(sj_context *context);
/* Replaces sj_context_options.retain_limit, and frees what is beyond it. 1 retains nothing. */
SJ_API void sj_context_set_retain_limit(sj_context *context, size_t bytes);
/* Whether the system may take retained pages back between calls. By default it may. */
SJ_API void sj_context_set_lending(sj_context *context, bool lends);
/* Bytes that the process could still take, within the machine, its cgroup and its ulimits. */
SJ_API size_t sj_available_memory(void);

/* ---- Input ---- */

#define SJ_INT32 "i"
#define SJ_INT64 "l"
#define SJ_FLOAT64 "g"
#define SJ_STRING "u"

/* One chunk of one key column, in Arrow's layout. Nothing is copied or owned. */
typedef struct sj_column {
    const char *format; /* an Arrow format string; for a dictionary column, that of the indices */
    size_t length;
    const void *values;                 /* numbers, dictionary indices, string offsets or views */
    const uint8_t *validity;            /* a set bit for each row that is not NULL; may be NULL */
    size_t offset;                      /* rows to skip in `values` and `validity` */
    const void *const *data;            /* strings: the buffers that hold the bytes */
    const int64_t *data_sizes;          /* string views: the size of each of those */
    size_t data_count;                  /* string views: their number */
    const struct sj_column *dictionary; /* what the indices stand for; may have one itself */
    const char *extension;              /* names a special meaning; joins only with the same one */
} sj_column;

/* The key columns of one side. Rows are numbered through the chunks in order. */
typedef struct {
    const sj_column *columns; /* columns[chunk * keys + key] */
    size_t keys;
    size_t chunks; /* at least 1 */
} sj_input;

/* ---- Joins ---- */

/* Row numbers. Where `left` or `right` is NULL, these rows have no partner on that side. */
typedef struct {
    const uint32_t *left, *right;
    size_t count;
} sj_pairs;

typedef struct {
    sj_kind kind;
    bool nulls_equal;
    const char *strategy; /* default: "shared" */
    unsigned dop;         /* default: the thread count */
    unsigned threads;     /* default: the cores allowed, or fewer for a small input */
    sj_algorithm algorithm;
    sj_isa isa;
    sj_build build;
    double popular_share; /* "hybrid": the share of probe rows that makes a key popular */
    size_t memory_limit;  /* bytes of scratch and output; default: 90% of the available memory */

    /* "prpd": by side, the keys that statistics call popular, NULL among them or not. */
    const sj_input *popular[2];
    /* Both sides are stored with the workers that their first so many keys hash to, so no exchange
     * is needed. "shared" has no such workers, and ignores it. */
    size_t placed_by;
    bool profile; /* afterwards, fill in stats.profile */

    /* Sees every batch of pairs, on the thread that made it. Returning false cancels. */
    bool (*on_pairs)(void *state, const sj_pairs *pairs, unsigned thread);
    /* Runs on the calling thread about every 20 ms, also while the call waits for another thread's
     * join. Returning false cancels. */
    bool (*on_tick)(void *state);
    void *state;

    /* For sj_join and sj_chain: so many bytes of other columns go with each row, through any
     * exchange and into result->payloads. payloads[t] has those of table t's rows, end to end. */
    size_t payload_bytes;
    const void *const *payloads;

    /* "adaptive": plan for workers whose links carry so many bits a second each way. Default: none
     * within a process, and 10e9 over a network. */
    double link_rate;
} sj_options;

typedef struct {
    unsigned thread;
    int cpu; /* where that thread is pinned, or -1 */
    uint64_t rows_scanned;
    uint64_t rows_sent[2], rows_received[2]; /* through each side's exchange, by sj_side */
    uint64_t bytes_sent, bytes_received;
    uint64_t rows_in[2]; /* received or kept, copies included */
    uint64_t rows_out;
    uint64_t load; /* rows in plus rows out */
    uint64_t comparisons;
    double started[SJ_PHASE_COUNT]; /* seconds after the join began */
    double seconds[SJ_PHASE_COUNT];
} sj_worker_stats;

typedef enum {
    SJ_FINDING_POPULAR_KEY,
    SJ_FINDING_NULLS,
    SJ_FINDING_FEW_KEYS,
    SJ_FINDING_EXPLOSION,
    SJ_FINDING_PRODUCT
} sj_finding;

/* In plain words. NULL past the last. */
SJ_API const char *sj_finding_text(sj_finding finding);

typedef struct {
    uint32_t example[2]; /* by side, a row that holds the key, or SJ_NO_ROW */
    uint64_t rows[2];
    double output_rows;
    unsigned workers; /* that shared it in the join; 0 if none was run */
} sj_key_summary;

typedef struct {
    sj_side side;  /* whose rows are spread; the other's are copied */
    unsigned ways; /* 0: the key is simply hashed */
} sj_spread;

/* What an exchange strategy would do, counted from the keys' row counts. */
typedef struct {
    const char *strategy;
    double overload, replicated_rows;
    size_t popular_keys;
    bool broadcast;
    const double *loads;      /* `dop` of them */
    const sj_spread *spreads; /* one for each of the profile's keys */
} sj_forecast;

typedef struct {
    uint64_t rows[2], null_rows[2], distinct_keys[2];
    uint64_t output_rows, output_rows_high; /* the low and high 64 bits */
    double comparisons; /* of the join; if none was run, of a merge on the `placed_by` keys */
    unsigned findings;  /* 1 << sj_finding, for each that applies */
    sj_side build;
    const sj_key_summary *keys; /* all that are popular, and a few more; the heaviest first */
    size_t key_count;
    const double *hashed_rows[2]; /* each worker's input under plain hashing */
    const sj_forecast *forecasts;
    size_t forecast_count;
} sj_profile;

typedef struct {
    uint64_t input_rows[2];
    uint64_t output_rows;
    uint64_t replicated_rows; /* copies beyond the first */
    uint64_t comparisons;     /* buckets or codes examined by probes, plus keys verified */
    double overload;          /* the busiest worker's load over a perfectly even one */
    size_t popular_keys;      /* or, under a schedule, virtual partitions that were cut up */
    size_t peak_bytes;
    double seconds;
    double serial_seconds; /* the part that no worker ran */

    /* What ran. None of these is "auto". */
    bool exchanged;           /* false under "shared" */
    const char *exchanges[2]; /* how each side moved; NULL if it did not */
    sj_algorithm algorithm;
    sj_isa isa;
    sj_side build;
    unsigned partitions; /* under an exchange, per worker */
    unsigned threads;
    unsigned dop;
    const sj_worker_stats *workers; /* `dop` of them */
    const sj_profile *profile;      /* if asked for */
    size_t row_bytes[2];            /* by side: of a row in an exchange, with its payload */
} sj_stats;

typedef struct {
    sj_stats stats;
    const sj_pairs *chunks; /* filled by sj_join only; in no particular order */
    size_t chunk_count;

    /* Filled by sj_chain only. `stats` is then the last join's, with the worst overload and the
     * whole chain's peak_bytes. */
    sj_input rows;         /* a nullable uint32 column of row numbers for each table */
    const sj_stats *joins; /* one fewer than the tables */

    /* With payload_bytes: payloads[chunk * tables + table] has that table's bytes for the rows of a
     * chunk, which is one of `chunks` or of a chain's `rows`. It is NULL for a side that a chunk of
     * pairs lacks. A chain pads with zeros. */
    const void *const *payloads;
} sj_result;

/* Collects the pairs. `options` may be NULL. On failure, *result is NULL. */
SJ_API sj_status sj_join(sj_context *context, const sj_input *left, const sj_input *right,
                         const sj_options *options, sj_result **result, sj_error *error);

/* Hands the pairs to options->on_pairs and keeps none. */
SJ_API sj_status sj_stream(sj_context *context, const sj_input *left, const sj_input *right,
                           const sj_options *options, sj_result **result, sj_error *error);

/* Finds stats.output_rows without making the pairs. */
SJ_API sj_status sj_count(sj_context *context, const sj_input *left, const sj_input *right,
                          const sj_options *options, sj_result **result, sj_error *error);

/* Fills in stats.profile without joining. If counts[side] is not NULL, row i of that side stands
 * for counts[side][i] rows. `counts` itself may be NULL. */
SJ_API sj_status sj_advise(sj_context *context, const sj_input *left, const sj_input *right,
                           const uint64_t *const counts[2], const sj_options *options,
                           sj_result **result, sj_error *error);

/* ---- Chains ---- */

typedef struct {
    size_t table, column;
} sj_key_source;

/* Step i joins the rows so far, as the left side, to table i + 1. */
typedef struct {
    sj_kind kind;
    bool nulls_equal;
    size_t keys;
    const sj_key_source *left; /* columns of tables 0 to i */
    const size_t *right;       /* columns of table i + 1 */
    const sj_input *popular[2];
} sj_step;

/* There are count + 1 tables, each with the columns that any step needs of it. */
SJ_API sj_status sj_chain(sj_context *context, const sj_input *tables, const sj_step *steps,
                          size_t count, const sj_options *options, sj_result **result,
                          sj_error *error);

SJ_API void sj_result_release(sj_result *result);

#ifdef __cplusplus
}
#endif
#endif
