/* The handles of the public operator, which operator.c makes and cursor.c uses. */
#pragma once

#include "api/call.h"

struct sj_operator {
    sj_call call; /* that built it; its arena still holds the codec and the filter */
    atomic_size_t references;
    sj_input right;
    bool right_has_null;
    sj_spec spec;
    sj_table table;
    sj_arena table_arena;
    sj_filter filter; /* has no words if there is none */
};

enum {
    SJ_SESSION_FINISHING = 1,
    SJ_SESSION_BROKEN = 2,    /* some output was lost, so the marks cannot be trusted */
    SJ_SESSION_OPEN_BATCH = 4 /* for each batch that is probed and not yet exhausted */
};

struct sj_session {
    sj_operator *built;
    atomic_size_t references;
    sj_kind kind;
    sj_probe_session probing;
    sj_outcome outcome; /* these three are for the match marks */
    sj_budget budget;
    sj_arena arena;

    /* Kept only if there are match marks, which must be complete before they are read. One word
     * holds the flags below and the number of open batches, so that a probe and a finish cannot
     * overlap. */
    atomic_size_t progress;
    atomic_size_t next_segment; /* of the marks, for a cursor to finish */
};

/* Frees a handle, and gives up its reference to the memory store. */
void sj_handle_free(sj_memory *memory, void *handle, size_t size);

/* A zeroed handle, which holds such a reference; or NULL, with the message in `error`. */
void *sj_handle_allocate(sj_memory *memory, size_t size, sj_error *error);
