/* The steps of join_tables: naming the result's columns, and joining and gathering them. */
#include "native.h"

#include "api/gather.h"
#include "gather/naming.h"

const char **texts_of(PyObject *tuple) {
    const char **texts = PyMem_Calloc((size_t)PyTuple_GET_SIZE(tuple) + 1, sizeof *texts);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++)
        if (!texts || !PyArg_Parse(PyTuple_GET_ITEM(tuple, i), "s", &texts[i])) {
            PyMem_Free((void *)texts);
            return NULL;
        }
    return texts;
}

/* In Python, SJ_NO_COLUMN is -1 and SJ_ROW_NUMBERS is -2. */
static PyObject *describe_columns(const sj_output_column *columns, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t c = 0; c < count && !PyErr_Occurred(); c++)
        PyList_SET_ITEM(list, c,
                        Py_BuildValue("snn", columns[c].name, (Py_ssize_t)columns[c].from[SJ_LEFT],
                                      (Py_ssize_t)columns[c].from[SJ_RIGHT]));
    if (PyErr_Occurred())
        Py_CLEAR(list);
    return list;
}

PyObject *name_columns(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *names[2] = {NULL, NULL}, *key_pairs = NULL, *wanted = NULL;
    const char *how = NULL;
    sj_table_options options = {0};
    size_t kind = 0, keys[2][SJ_MAX_KEYS];
    if (!PyArg_ParseTuple(arguments, "O!O!O!sOs", &PyTuple_Type, &names[SJ_LEFT], &PyTuple_Type,
                          &names[SJ_RIGHT], &PyTuple_Type, &key_pairs, &how, &wanted,
                          &options.suffix) ||
        !parse_name(SJ_NAMES_KIND, how, &kind))
        return NULL;
    /* The join itself refuses more keys. */
    options.keys = sj_min((size_t)PyTuple_GET_SIZE(key_pairs), SJ_MAX_KEYS);
    for (size_t key = 0; key < options.keys; key++)
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(key_pairs, key), "nn", &keys[SJ_LEFT][key],
                              &keys[SJ_RIGHT][key]))
            return NULL;
    sj_named_table tables[2];
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        tables[side] = (sj_named_table){texts_of(names[side]),
                                        (size_t)PyTuple_GET_SIZE(names[side]), keys[side]};
    const bool chooses = PyTuple_Check(wanted);
    options.columns = chooses ? texts_of(wanted) : NULL;
    options.column_count = chooses ? (size_t)PyTuple_GET_SIZE(wanted) : 0;

    sj_output_column *columns = NULL;
    size_t count = 0;
    sj_error error = {"out of memory"};
    const sj_status status =
        tables[SJ_LEFT].names && tables[SJ_RIGHT].names && (options.columns || !chooses)
            ? sj_name_columns(tables, (sj_kind)kind, &options, &columns, &count, &error)
            : SJ_NO_MEMORY;
    PyObject *list =
        status == SJ_OK ? describe_columns(columns, count) : raise_status(status, &error);
    free(columns);
    PyMem_Free((void *)tables[SJ_LEFT].names);
    PyMem_Free((void *)tables[SJ_RIGHT].names);
    PyMem_Free((void *)options.columns);
    return list;
}

/* ((name, left column, right column, padding or None), ...) */
static bool parse_columns(PyObject *tuple, sj_output_column *columns) {
    for (Py_ssize_t c = 0; c < PyTuple_GET_SIZE(tuple); c++) {
        Py_ssize_t padding_size = 0;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(tuple, c), "snnz#", &columns[c].name,
                              &columns[c].from[SJ_LEFT], &columns[c].from[SJ_RIGHT],
                              &columns[c].padding, &padding_size))
            return false;
    }
    return true;
}

/* (rows, a stream for each column, whether each side is unchanged, whether each is padded) */
static PyObject *export_all(const sj_gather_plan *plan, const sj_gathered *gathered) {
    PyObject *streams = PyList_New((Py_ssize_t)plan->count);
    for (size_t c = 0; c < plan->count && !PyErr_Occurred(); c++) {
        struct ArrowArrayStream *stream = NULL;
        sj_error error;
        PyList_SET_ITEM(streams, c, new_stream(&stream));
        const sj_status status =
            stream ? sj_export_gathered(plan, gathered, c, 1, false, stream, &error) : SJ_OK;
        if (status != SJ_OK)
            raise_status(status, &error);
    }
    if (PyErr_Occurred()) {
        Py_XDECREF(streams);
        return NULL;
    }
    return Py_BuildValue("nN(ii)(ii)", (Py_ssize_t)gathered->rows, streams,
                         gathered->unchanged[SJ_LEFT], gathered->unchanged[SJ_RIGHT],
                         gathered->padded[SJ_LEFT], gathered->padded[SJ_RIGHT]);
}

PyObject *gather(PyObject *module, PyObject *arguments) {
    (void)module;
    const sj_input *left = NULL, *right = NULL;
    sj_step step;
    PyObject *tuple = NULL;
    int keep_order = 0, contiguous = 0;
    native_call call;
    sj_gather_plan plan = {.imported = true};
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&O&O&O!pp", to_input, &left, to_input, &right, to_step,
                          &step, to_call, &call, to_input, &plan.payloads[SJ_LEFT], to_input,
                          &plan.payloads[SJ_RIGHT], &PyTuple_Type, &tuple, &keep_order,
                          &contiguous))
        return NULL;
    plan.keep_order = keep_order;
    plan.contiguous = contiguous;
    plan.count = (size_t)PyTuple_GET_SIZE(tuple);
    sj_output_column *columns = PyMem_Calloc(plan.count + 1, sizeof *columns + sizeof(void *));
    if (!(plan.columns = columns))
        return PyErr_NoMemory();
    sj_gathered gathered = {.columns = (sj_owned_column **)(columns + plan.count)};
    PyObject *exported = NULL;
    if (parse_columns(tuple, columns)) {
        begin_call(&call, &step);
        const sj_status status = sj_join_and_gather(native_context, left, right, &call.options,
                                                    &plan, &gathered, &call.error);
        PyEval_RestoreThread(call.python);
        exported =
            status == SJ_OK ? export_all(&plan, &gathered) : raise_status(status, &call.error);
    }
    for (size_t c = 0; c < plan.count; c++)
        sj_owned_column_release(gathered.columns[c]);
    PyMem_Free(columns);
    return exported;
}
