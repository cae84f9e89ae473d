/* Statistics and profiles as dictionaries, whose keys are the fields of the package's classes. */
#include "native.h"

typedef PyObject *describer(const void *item, const void *context);

static PyObject *tuple_of(describer *each, const void *items, size_t count, size_t size,
                          const void *context) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = each((const char *)items + i * size, context);
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

#define TUPLE_OF(each, items, count, context) tuple_of(each, items, count, sizeof *(items), context)
#define BOTH(pair) (pair)[SJ_LEFT], (pair)[SJ_RIGHT]

static const char *side_name(sj_side side) {
    return side == SJ_LEFT ? "left" : "right";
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

static PyObject *describe_worker(const void *item, const void *context) {
    (void)context;
    const sj_worker_stats *worker = item;
    return Py_BuildValue(
        "{sI si sK s(KK) s(KK) s(KK) sK sK sK sK sK sN sN}", "thread", worker->thread, "cpu",
        worker->cpu, "rows_scanned", worker->rows_scanned, "rows_sent", BOTH(worker->rows_sent),
        "rows_received", BOTH(worker->rows_received), "rows_in", BOTH(worker->rows_in), "rows_out",
        worker->rows_out, "load", worker->load, "bytes_sent", worker->bytes_sent, "bytes_received",
        worker->bytes_received, "comparisons", worker->comparisons, "started",
        by_phase(worker->started), "seconds", by_phase(worker->seconds));
}

static PyObject *describe_join(const void *item, const void *context) {
    (void)context;
    const sj_stats *stats = item;
    return Py_BuildValue(
        "{s(KK) sK sK sK sd sn sn sd sd s(zz) ss ss ss sI sI sI sN}", "input_rows",
        BOTH(stats->input_rows), "output_rows", stats->output_rows, "replicated_rows",
        stats->replicated_rows, "comparisons", stats->comparisons, "overload", stats->overload,
        "popular_keys", stats->popular_keys, "peak_bytes", stats->peak_bytes, "seconds",
        stats->seconds, "serial_seconds", stats->serial_seconds, "exchanges",
        BOTH(stats->exchanges), "algorithm", sj_name(SJ_NAMES_ALGORITHM, stats->algorithm), "isa",
        sj_name(SJ_NAMES_ISA, stats->isa), "build", side_name(stats->build), "partitions",
        stats->partitions, "threads", stats->threads, "dop", stats->dop, "workers",
        TUPLE_OF(describe_worker, stats->workers, stats->dop, NULL));
}

PyObject *describe(PyObject *module, PyObject *arguments) {
    (void)module;
    const sj_result *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", to_result, &result))
        return NULL;
    return result->joins ? TUPLE_OF(describe_join, result->joins, result->rows.keys - 1, NULL)
                         : TUPLE_OF(describe_join, &result->stats, 1, NULL);
}

static PyObject *describe_number(const void *item, const void *context) {
    (void)context;
    return PyFloat_FromDouble(*(const double *)item);
}

static PyObject *describe_key(const void *item, const void *context) {
    (void)context;
    const sj_key_summary *key = item;
    const sj_side side = key->example[SJ_LEFT] == SJ_NO_ROW ? SJ_RIGHT : SJ_LEFT;
    return Py_BuildValue("{s(iI) s(KK) sd}", "example", side, key->example[side], "rows",
                         BOTH(key->rows), "output_rows", key->output_rows);
}

static PyObject *describe_spread(const void *item, const void *context) {
    (void)context;
    const sj_spread *spread = item;
    return Py_BuildValue("(iI)", spread->side, spread->ways);
}

static PyObject *describe_forecast(const void *item, const void *context) {
    const sj_forecast *forecast = item;
    const sj_stats *stats = context;
    return Py_BuildValue(
        "{ss sd sd sn sN sN sN}", "strategy", forecast->strategy, "overload", forecast->overload,
        "replicated_rows", forecast->replicated_rows, "popular_keys", forecast->popular_keys,
        "broadcast", PyBool_FromLong(forecast->broadcast), "loads",
        TUPLE_OF(describe_number, forecast->loads, stats->dop, NULL), "spreads",
        TUPLE_OF(describe_spread, forecast->spreads, stats->profile->key_count, NULL));
}

static PyObject *describe_findings(unsigned findings) {
    PyObject *found = PyDict_New();
    for (sj_finding finding = 0; found && sj_finding_text(finding); finding++) {
        PyObject *text = PyUnicode_FromString(sj_finding_text(finding));
        if (!text || (findings >> finding & 1 &&
                      PyDict_SetItemString(found, sj_name(SJ_NAMES_FINDING, finding), text) < 0))
            Py_CLEAR(found);
        Py_XDECREF(text);
    }
    return found;
}

PyObject *describe_profile(PyObject *module, PyObject *arguments) {
    (void)module;
    const sj_result *result = NULL;
    if (!PyArg_ParseTuple(arguments, "O&", to_result, &result))
        return NULL;
    const sj_stats *stats = &result->stats;
    const sj_profile *profile = stats->profile;
    if (!profile)
        Py_RETURN_NONE;
    return Py_BuildValue(
        "{sI s(KK) s(KK) s(KK) s(KK) sd sN si sN s(NN) sN}", "dop", stats->dop, "rows",
        BOTH(profile->rows), "null_rows", BOTH(profile->null_rows), "distinct_keys",
        BOTH(profile->distinct_keys), "output_rows", profile->output_rows_high,
        profile->output_rows, "comparisons", profile->comparisons, "findings",
        describe_findings(profile->findings), "build", profile->build, "keys",
        TUPLE_OF(describe_key, profile->keys, profile->key_count, NULL), "hashed_rows",
        TUPLE_OF(describe_number, profile->hashed_rows[SJ_LEFT], stats->dop, NULL),
        TUPLE_OF(describe_number, profile->hashed_rows[SJ_RIGHT], stats->dop, NULL), "forecasts",
        TUPLE_OF(describe_forecast, profile->forecasts, profile->forecast_count, stats));
}
