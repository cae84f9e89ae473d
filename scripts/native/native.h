/* skewjoin._native: Arrow capsules in, result handles out. Only the package's own modules call it.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "arrow/import.h"
#include "arrow/source.h"

#define STREAM_CAPSULE "arrow_array_stream"
#define NETWORK_CAPSULE "skewjoin.network"

/* Made on import, and kept for the life of the process. It starts no thread until a join needs one.
 */
extern sj_context *native_context;

/* Raises the exception for a status, unless one is set already. Returns NULL. */
PyObject *raise_status(sj_status status, const sj_error *error);

/* The status for which raise_status would raise this exception; SJ_INVALID if there is none. */
sj_status status_of(PyObject *exception);

/* The texts of a tuple of strings, which must outlive them. To be freed with PyMem_Free. */
const char **texts_of(PyObject *tuple);

/* sj_parse_name, raising for an unknown name. */
bool parse_name(sj_names names, const char *name, size_t *index);

/* An on_tick, whose state is the address of what PyEval_SaveThread returned. An exception from a
 * signal handler stays set, and cancels. */
bool check_signals(void *released);

/* The state of one call into the library. */
typedef struct {
    sj_options options;
    PyThreadState *python;
    sj_result *result;
    sj_error error;
} native_call;

/* A converter for "O&", from the tuple of options.native_options. */
int to_call(PyObject *tuple, void *call);

/* The same from the tuple of options.native_step, to an sj_step. */
int to_step(PyObject *tuple, void *step);

/* Adds the step, unless it is NULL, to the call's options, and releases the GIL. */
void begin_call(native_call *self, const sj_step *step);

/* Converters for "O&". None gives a NULL input. */
int to_input(PyObject *handle, void *input);
int to_result(PyObject *handle, void *result);

/* A capsule of a released stream, for the caller to fill in through *stream. NULL on failure. */
PyObject *new_stream(struct ArrowArrayStream **stream);

/* Takes over the result of a call, and gives (handle, output rows). Raises if the call failed, or
 * if a signal handler raised during it. */
PyObject *result_or_raise(sj_status status, sj_result *result, const sj_error *error);

/* The module's functions; _native.pyi has their signatures. */
PyObject *read_input(PyObject *module, PyObject *arguments);
PyObject *input_rows(PyObject *module, PyObject *handle);
PyObject *run(PyObject *module, PyObject *arguments);
PyObject *run_chain(PyObject *module, PyObject *arguments);
PyObject *advise(PyObject *module, PyObject *arguments);
PyObject *build_operator(PyObject *module, PyObject *arguments);
PyObject *open_session(PyObject *module, PyObject *arguments);
PyObject *collect(PyObject *module, PyObject *arguments);
PyObject *name_columns(PyObject *module, PyObject *arguments);
PyObject *gather(PyObject *module, PyObject *arguments);
PyObject *share(PyObject *module, PyObject *arguments);
PyObject *decline(PyObject *module, PyObject *arguments);
PyObject *join_over(PyObject *module, PyObject *arguments);
PyObject *export_rows(PyObject *module, PyObject *arguments);
PyObject *describe(PyObject *module, PyObject *arguments);
PyObject *describe_profile(PyObject *module, PyObject *arguments);
