/* A whole join through the public operator, as an engine would run it: each chunk of the left input
 * is a batch, and several threads take batches and drain them through small buffers. */
#pragma once

#include "skewjoin/operator.h"
#include "tests/model.h"

typedef struct {
    sj_kind kind;
    unsigned threads; /* at most EMBEDDED_THREADS */
    size_t capacity;  /* of each thread's buffers; 0: use sj_session_collect instead of cursors */
    bool (*accepts)(uint32_t left, uint32_t right); /* the predicate, or NULL */
} embedding;

enum { EMBEDDED_THREADS = 4 };

/* Adds the output to *found, with left rows numbered through the whole input. */
sj_status embedded_join(sj_operator *built, const sj_input *left, embedding how, pair_list *found);

/* What the model says that such a join gives. */
pair_list embedded_model(const model_table tables[2], bool nulls_equal, embedding how);
