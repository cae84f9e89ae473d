/* Inputs from, and results to, the Arrow C data and stream interfaces. */
#ifndef SKEWJOIN_ARROW_H
#define SKEWJOIN_ARROW_H

#include "skewjoin/skewjoin.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's specification fixes these layouts and their guards. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* Reads a stream of record batches to its end and keeps the named columns, without copying them.
 * The stream stays the caller's to release. */
SJ_API sj_status sj_input_from_stream(struct ArrowArrayStream *stream, const char *const *names,
                                      size_t keys, sj_input **input, sj_error *error);

/* The same for one record batch, which is only borrowed: it must outlive the input. */
SJ_API sj_status sj_input_from_batch(const struct ArrowSchema *schema,
                                     const struct ArrowArray *batch, const char *const *names,
                                     size_t keys, sj_input **input, sj_error *error);

/* For inputs that the two functions above made. */
SJ_API void sj_input_release(sj_input *input);

/* The row numbers of one side of a join, or of one table of a chain, as a stream of nullable uint32
 * arrays, without a copy. The stream and its arrays keep them alive after sj_result_release. */
SJ_API sj_status sj_result_export(sj_result *result, size_t table, struct ArrowArrayStream *stream,
                                  sj_error *error);

#ifdef __cplusplus
}
#endif
#endif
