/* Handles on key columns. */
#include "native.h"

#define INPUT_CAPSULE "skewjoin.input"

int to_input(PyObject *handle, void *input) {
    *(const sj_input **)input =
        handle == Py_None ? NULL : PyCapsule_GetPointer(handle, INPUT_CAPSULE);
    return !PyErr_Occurred();
}

static void release_input(PyObject *capsule) {
    sj_input_release(PyCapsule_GetPointer(capsule, INPUT_CAPSULE));
}

PyObject *read_input(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL, *name_tuple = NULL;
    const char *prefix = NULL, *names[SJ_MAX_KEYS];
    if (!PyArg_ParseTuple(arguments, "OO!s", &capsule, &PyTuple_Type, &name_tuple, &prefix))
        return NULL;
    /* The library refuses too many keys before it reads their names. */
    const size_t keys = (size_t)PyTuple_GET_SIZE(name_tuple);
    for (size_t key = 0; key < keys && key < SJ_MAX_KEYS; key++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(name_tuple, key), "s", &names[key]))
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
        return raise_status(status, prefix, &error);
    PyObject *handle = PyCapsule_New(input, INPUT_CAPSULE, release_input);
    if (!handle)
        sj_input_release(input);
    return handle;
}

size_t rows_of(const sj_input *input) {
    size_t rows = 0;
    for (size_t chunk = 0; input && chunk < input->chunks; chunk++)
        rows += input->columns[chunk * input->keys].length;
    return rows;
}

PyObject *input_rows(PyObject *module, PyObject *handle) {
    (void)module;
    const sj_input *input = NULL;
    return to_input(handle, (void *)&input) ? PyLong_FromSize_t(rows_of(input)) : NULL;
}
