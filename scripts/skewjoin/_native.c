/* The binding: Arrow capsules in, a result handle out. joins.py is its public face. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "skewjoin/arrow.h"

#define STREAM_CAPSULE "arrow_array_stream"
#define INPUT_CAPSULE "skewjoin.input"
#define RESULT_CAPSULE "skewjoin.result"

/* Made on import, and kept for the life of the process. It starts no thread until a join needs one.
 */
static sj_context *context;

static PyObject *raise_status(sj_status status, const char *prefix, const sj_error *error) {
    PyObject *const types[] = {[SJ_INVALID] = PyExc_ValueError,
                               [SJ_BAD_TYPE] = PyExc_TypeError,
                               [SJ_NO_MEMORY] = PyExc_MemoryError,
                               [SJ_CANCELLED] = PyExc_KeyboardInterrupt,
                               [SJ_SYSTEM] = PyExc_OSError};
    return PyErr_Occurred() ? NULL : PyErr_Format(types[status], "%s%s", prefix, error->message);
}

static bool create_context(void) {
    sj_error error;
    const sj_status status = context ? SJ_OK : sj_context_create(NULL, &context, &error);
    if (status != SJ_OK)
        raise_status(status, "", &error);
    return status == SJ_OK;
}

static bool parse_name(sj_names names, const char *name, size_t *index) {
    sj_error error;
    const sj_status status = sj_parse_name(names, name, index, &error);
    if (status != SJ_OK)
        raise_status(status, "", &error);
    return status == SJ_OK;
}

static bool parse_options(PyObject *tuple, sj_options *options) {
    const char *kind = NULL, *algorithm = NULL, *isa = NULL, *build = NULL;
    int nulls_equal = 0;
    Py_ssize_t memory_limit = 0;
    size_t indices[4];
    if (!PyArg_ParseTuple(tuple, "ssssspIIdn", &kind, &options->strategy, &algorithm, &isa, &build,
                          &nulls_equal, &options->dop, &options->threads, &options->popular_share,
                          &memory_limit) ||
        !parse_name(SJ_NAMES_KIND, kind, &indices[0]) ||
        !parse_name(SJ_NAMES_ALGORITHM, algorithm, &indices[1]) ||
        !parse_name(SJ_NAMES_ISA, isa, &indices[2]) ||
        !parse_name(SJ_NAMES_BUILD, build, &indices[3]))
        return false;
    options->kind = (sj_kind)indices[0];
    options->algorithm = (sj_algorithm)indices[1];
    options->isa = (sj_isa)indices[2];
    options->build = (sj_build)indices[3];
    options->nulls_equal = nulls_equal;
    options->memory_limit = (size_t)memory_limit;
    return true;
}

/* The names stay valid for as long as their tuple does. Any beyond the limit are left to the
 * library to refuse. */
static sj_input *import_input(PyObject *capsule, PyObject *name_tuple, const char *side) {
    const char *names[SJ_MAX_KEYS];
    const size_t keys = (size_t)PyTuple_GET_SIZE(name_tuple);
    for (size_t key = 0; key < keys && key < SJ_MAX_KEYS; key++)
        if (!(names[key] = PyUnicode_AsUTF8(PyTuple_GET_ITEM(name_tuple, key))))
            return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (!stream)
        return NULL;
    sj_input *input = NULL;
    sj_error error;
    PyThreadState *python = PyEval_SaveThread();
    const sj_status status = sj_input_from_stream(stream, names, keys, &input, &error);
    PyEval_RestoreThread(python);
    if (status != SJ_OK)
        raise_status(status, side, &error);
    return input;
}

static void release_input(PyObject *capsule) {
    sj_input_release(PyCapsule_GetPointer(capsule, INPUT_CAPSULE));
}

static PyObject *read_input(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *stream = NULL, *names = NULL;
    const char *side = NULL;
    if (!PyArg_ParseTuple(arguments, "OO!s", &stream, &PyTuple_Type, &names, &side))
        return NULL;
    sj_input *input = import_input(stream, names, side);
    PyObject *capsule = input ? PyCapsule_New(input, INPUT_CAPSULE, release_input) : NULL;
    if (!capsule)
        sj_input_release(input);
    return capsule;
}

/* Lets signal handlers run. An exception from one stays set, and cancels the join. */
static bool check_signals(void *state) {
    PyThreadState **python = state;
    PyEval_RestoreThread(*python);
    const bool go_on = PyErr_CheckSignals() == 0;
    *python = PyEval_SaveThread();
    return go_on;
}

static void release_result(PyObject *capsule) {
    sj_result_release(PyCapsule_GetPointer(capsule, RESULT_CAPSULE));
}

static PyObject *run(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsules[2], *option_tuple = NULL;
    PyThreadState *python = NULL;
    sj_options options = {.on_tick = check_signals, .state = &python};
    int collect = 0;
    if (!PyArg_ParseTuple(arguments, "OOpO!", &capsules[0], &capsules[1], &collect, &PyTuple_Type,
                          &option_tuple) ||
        !parse_options(option_tuple, &options))
        return NULL;
    const sj_input *left = PyCapsule_GetPointer(capsules[0], INPUT_CAPSULE);
    const sj_input *right = left ? PyCapsule_GetPointer(capsules[1], INPUT_CAPSULE) : NULL;
    if (!right)
        return NULL;

    sj_result *result = NULL;
    sj_error error;
    python = PyEval_SaveThread();
    const sj_status status =
        (collect ? sj_join : sj_count)(context, left, right, &options, &result, &error);
    PyEval_RestoreThread(python);
    if (status != SJ_OK || PyErr_Occurred()) {
        sj_result_release(result);
        return raise_status(status, "", &error);
    }
    PyObject *handle = PyCapsule_New(result, RESULT_CAPSULE, release_result);
    if (!handle)
        sj_result_release(result);
    return handle ? Py_BuildValue("NK", handle, result->stats.output_rows) : NULL;
}

static void release_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (stream->release)
        stream->release(stream);
    PyMem_RawFree(stream);
}

static PyObject *export_rows(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *handle = NULL;
    int side = 0;
    sj_result *result = PyArg_ParseTuple(arguments, "Oi", &handle, &side)
                            ? PyCapsule_GetPointer(handle, RESULT_CAPSULE)
                            : NULL;
    if (!result)
        return NULL;
    struct ArrowArrayStream *stream = PyMem_RawCalloc(1, sizeof *stream);
    PyObject *capsule = stream ? PyCapsule_New(stream, STREAM_CAPSULE, release_stream) : NULL;
    if (!capsule) {
        PyMem_RawFree(stream);
        return PyErr_NoMemory();
    }
    sj_error error;
    const sj_status status = sj_result_export(result, (sj_side)side, stream, &error);
    if (status == SJ_OK)
        return capsule;
    Py_DECREF(capsule);
    return raise_status(status, "", &error);
}

static PyObject *by_phase(const double *values) {
    PyObject *phases = PyDict_New();
    for (size_t phase = 0; phases && phase < SJ_PHASE_COUNT; phase++) {
        PyObject *value = PyFloat_FromDouble(values[phase]);
        if (!value || PyDict_SetItemString(phases, sj_name(SJ_NAMES_PHASE, phase), value) < 0)
            Py_CLEAR(phases);
        Py_XDECREF(value);
    }
    return phases;
}

static PyObject *describe_worker(const sj_worker_stats *worker) {
    return Py_BuildValue("{sI si sK s(KK) sK sK sK sK sK sN sN}", "thread", worker->thread, "cpu",
                         worker->cpu, "rows_scanned", worker->rows_scanned, "rows_in",
                         worker->rows_in[SJ_LEFT], worker->rows_in[SJ_RIGHT], "rows_out",
                         worker->rows_out, "load", worker->load, "bytes_sent", worker->bytes_sent,
                         "bytes_received", worker->bytes_received, "comparisons",
                         worker->comparisons, "started", by_phase(worker->started), "seconds",
                         by_phase(worker->seconds));
}

static PyObject *describe(PyObject *module, PyObject *handle) {
    (void)module;
    const sj_result *result = PyCapsule_GetPointer(handle, RESULT_CAPSULE);
    if (!result)
        return NULL;
    const sj_stats *stats = &result->stats;
    PyObject *workers = PyTuple_New(stats->dop);
    for (unsigned w = 0; workers && w < stats->dop; w++) {
        PyObject *worker = describe_worker(&stats->workers[w]);
        if (worker)
            PyTuple_SET_ITEM(workers, w, worker);
        else
            Py_CLEAR(workers);
    }
    return Py_BuildValue(
        "{s(KK) sK sK sK sd sn sn sd sd ss ss ss sI sI sI sN}", "input_rows",
        stats->input_rows[SJ_LEFT], stats->input_rows[SJ_RIGHT], "output_rows", stats->output_rows,
        "replicated_rows", stats->replicated_rows, "comparisons", stats->comparisons, "overload",
        stats->overload, "popular_keys", stats->popular_keys, "peak_bytes", stats->peak_bytes,
        "seconds", stats->seconds, "serial_seconds", stats->serial_seconds, "algorithm",
        sj_name(SJ_NAMES_ALGORITHM, stats->algorithm), "isa", sj_name(SJ_NAMES_ISA, stats->isa),
        "build", stats->build == SJ_LEFT ? "left" : "right", "partitions", stats->partitions,
        "threads", stats->threads, "dop", stats->dop, "workers", workers);
}

static PyObject *release_memory(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromSize_t(sj_context_trim(context));
}

static PyMethodDef METHODS[] = {
    {"read_input", read_input, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {"export_rows", export_rows, METH_VARARGS, NULL},
    {"describe", describe, METH_O, NULL},
    {"release_memory", release_memory, METH_NOARGS,
     "Free the memory that is kept between joins, and return its size in bytes."},
    {0},
};

static struct PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, "skewjoin._native", .m_size = -1,
                                    .m_methods = METHODS};

static int add_names(PyObject *module, const char *constant, sj_names set) {
    size_t count = 0;
    while (sj_name(set, count))
        count++;
    PyObject *names = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; names && i < count; i++)
        PyTuple_SET_ITEM(names, i, PyUnicode_FromString(sj_name(set, i)));
    const int failed = PyErr_Occurred() || PyModule_AddObjectRef(module, constant, names) < 0;
    Py_XDECREF(names);
    return failed;
}

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier)
    PyObject *module = create_context() ? PyModule_Create(&MODULE) : NULL;
    if (module && (PyModule_AddStringConstant(module, "VERSION", sj_version()) ||
                   PyModule_AddIntConstant(module, "MAX_DOP", SJ_MAX_DOP) ||
                   PyModule_AddIntConstant(module, "MAX_THREADS", SJ_MAX_THREADS) ||
                   add_names(module, "STRATEGIES", SJ_NAMES_STRATEGY) ||
                   add_names(module, "ALGORITHMS", SJ_NAMES_ALGORITHM) ||
                   add_names(module, "KINDS", SJ_NAMES_KIND)))
        Py_CLEAR(module);
    return module;
}
