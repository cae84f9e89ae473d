/* Handles on results, and their row numbers as Arrow streams. */
#include "native.h"

#define RESULT_CAPSULE "skewjoin.result"

int to_result(PyObject *handle, void *result) {
    return (*(sj_result **)result = PyCapsule_GetPointer(handle, RESULT_CAPSULE)) != NULL;
}

static void release_result(PyObject *capsule) {
    sj_result_release(PyCapsule_GetPointer(capsule, RESULT_CAPSULE));
}

PyObject *result_or_raise(sj_status status, sj_result *result, const sj_error *error) {
    PyObject *handle = status == SJ_OK && !PyErr_Occurred()
                           ? PyCapsule_New(result, RESULT_CAPSULE, release_result)
                           : raise_status(status, error);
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

PyObject *new_stream(struct ArrowArrayStream **stream) {
    *stream = PyMem_RawCalloc(1, sizeof **stream);
    PyObject *capsule = *stream ? PyCapsule_New(*stream, STREAM_CAPSULE, release_stream) : NULL;
    if (capsule)
        return capsule;
    PyMem_RawFree(*stream);
    *stream = NULL;
    return PyErr_NoMemory();
}

PyObject *export_rows(PyObject *module, PyObject *arguments) {
    (void)module;
    sj_result *result = NULL;
    unsigned table = 0;
    if (!PyArg_ParseTuple(arguments, "O&I", to_result, &result, &table))
        return NULL;
    struct ArrowArrayStream *stream = NULL;
    PyObject *capsule = new_stream(&stream);
    if (!capsule)
        return NULL;
    sj_error error;
    const sj_status status = sj_result_export(result, table, stream, &error);
    if (status == SJ_OK)
        return capsule;
    Py_DECREF(capsule);
    return raise_status(status, &error);
}
