/* The module and its constants. */
#include "native.h"

sj_context *native_context;

static PyObject *exception_for(sj_status status) {
    PyObject *const types[] = {[SJ_INVALID] = PyExc_ValueError,
                               [SJ_BAD_TYPE] = PyExc_TypeError,
                               [SJ_NO_MEMORY] = PyExc_MemoryError,
                               [SJ_CANCELLED] = PyExc_KeyboardInterrupt,
                               [SJ_SYSTEM] = PyExc_OSError};
    return types[status];
}

PyObject *raise_status(sj_status status, const sj_error *error) {
    sj_error shown = *error;
    char *detail = status == SJ_CANCELLED ? strstr(shown.message, " by on_tick") : NULL;
    if (detail) /* a Python user has passed no such thing */
        *detail = 0;
    return PyErr_Occurred() ? NULL : PyErr_Format(exception_for(status), "%s", shown.message);
}

sj_status status_of(PyObject *exception) {
    sj_status status = SJ_SYSTEM;
    while (status > SJ_INVALID && !PyErr_GivenExceptionMatches(exception, exception_for(status)))
        status--;
    return status;
}

bool parse_name(sj_names names, const char *name, size_t *index) {
    sj_error error;
    const sj_status status = sj_parse_name(names, name, index, &error);
    return status == SJ_OK || raise_status(status, &error);
}

static PyObject *release_memory(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromSize_t(sj_context_trim(native_context));
}

static PyObject *set_retain_limit(PyObject *module, PyObject *arguments) {
    (void)module;
    Py_ssize_t bytes = 0;
    int lends = 0;
    if (!PyArg_ParseTuple(arguments, "np", &bytes, &lends))
        return NULL;
    sj_context_set_retain_limit(native_context, (size_t)bytes);
    sj_context_set_lending(native_context, lends);
    Py_RETURN_NONE;
}

static PyMethodDef METHODS[] = {
    {"read_input", read_input, METH_VARARGS, NULL},
    {"input_rows", input_rows, METH_O, NULL},
    {"run", run, METH_VARARGS, NULL},
    {"run_chain", run_chain, METH_VARARGS, NULL},
    {"advise", advise, METH_VARARGS, NULL},
    {"build_operator", build_operator, METH_VARARGS, NULL},
    {"open_session", open_session, METH_VARARGS, NULL},
    {"collect", collect, METH_VARARGS, NULL},
    {"name_columns", name_columns, METH_VARARGS, NULL},
    {"gather", gather, METH_VARARGS, NULL},
    {"share", share, METH_VARARGS, NULL},
    {"decline", decline, METH_VARARGS, NULL},
    {"join_over", join_over, METH_VARARGS, NULL},
    {"export_rows", export_rows, METH_VARARGS, NULL},
    {"describe", describe, METH_VARARGS, NULL},
    {"describe_profile", describe_profile, METH_VARARGS, NULL},
    {"set_retain_limit", set_retain_limit, METH_VARARGS, NULL},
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
    sj_error error;
    const sj_status status =
        native_context ? SJ_OK : sj_context_create(NULL, &native_context, &error);
    PyObject *module = status == SJ_OK ? PyModule_Create(&MODULE) : raise_status(status, &error);
    if (module && (PyModule_AddStringConstant(module, "VERSION", sj_version()) ||
                   PyModule_AddIntConstant(module, "MAX_DOP", SJ_MAX_DOP) ||
                   PyModule_AddIntConstant(module, "MAX_THREADS", SJ_MAX_THREADS) ||
                   add_names(module, "STRATEGIES", SJ_NAMES_STRATEGY) ||
                   add_names(module, "ALGORITHMS", SJ_NAMES_ALGORITHM) ||
                   add_names(module, "KINDS", SJ_NAMES_KIND)))
        Py_CLEAR(module);
    return module;
}
