/* Handles on the public operator and its sessions. The Python objects that own them keep the built
 * input alive. */
#include "native.h"

#include "skewjoin/operator.h"

#define OPERATOR_CAPSULE "skewjoin.operator"
#define SESSION_CAPSULE "skewjoin.session"

static void release_operator(PyObject *capsule) {
    sj_operator_release(PyCapsule_GetPointer(capsule, OPERATOR_CAPSULE));
}

static void release_session(PyObject *capsule) {
    sj_session_release(PyCapsule_GetPointer(capsule, SESSION_CAPSULE));
}

PyObject *build_operator(PyObject *module, PyObject *arguments) {
    (void)module;
    const sj_input *right = NULL;
    const char *isa_name = NULL;
    int nulls_equal = 0;
    size_t isa = 0;
    PyThreadState *python = NULL;
    sj_options options = {.on_tick = check_signals, .state = (void *)&python};
    if (!PyArg_ParseTuple(arguments, "O&psIn", to_input, &right, &nulls_equal, &isa_name,
                          &options.threads, &options.memory_limit) ||
        !parse_name(SJ_NAMES_ISA, isa_name, &isa))
        return NULL;
    options.nulls_equal = nulls_equal;
    options.isa = (sj_isa)isa;

    sj_operator *built = NULL;
    sj_error error;
    python = PyEval_SaveThread();
    const sj_status status = sj_operator_build(native_context, right, &options, &built, &error);
    PyEval_RestoreThread(python);
    PyObject *handle = status == SJ_OK && !PyErr_Occurred()
                           ? PyCapsule_New(built, OPERATOR_CAPSULE, release_operator)
                           : raise_status(status, &error);
    if (!handle)
        sj_operator_release(built);
    return handle;
}

PyObject *open_session(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL;
    const char *kind_name = NULL;
    size_t kind = 0;
    if (!PyArg_ParseTuple(arguments, "Os", &capsule, &kind_name) ||
        !parse_name(SJ_NAMES_KIND, kind_name, &kind))
        return NULL;
    sj_session *session = NULL;
    sj_error error;
    const sj_status status = sj_session_open(PyCapsule_GetPointer(capsule, OPERATOR_CAPSULE),
                                             (sj_kind)kind, &session, &error);
    PyObject *handle = status == SJ_OK ? PyCapsule_New(session, SESSION_CAPSULE, release_session)
                                       : raise_status(status, &error);
    if (!handle)
        sj_session_release(session);
    return handle;
}

PyObject *collect(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL;
    const sj_input *batch = NULL;
    int finish = 0;
    if (!PyArg_ParseTuple(arguments, "OO&p", &capsule, to_input, &batch, &finish))
        return NULL;
    sj_session *session = PyCapsule_GetPointer(capsule, SESSION_CAPSULE);
    sj_result *result = NULL;
    sj_error error;
    PyThreadState *python = PyEval_SaveThread();
    const sj_options options = {.on_tick = check_signals, .state = (void *)&python};
    const sj_status status = sj_session_collect(session, batch, finish, &options, &result, &error);
    PyEval_RestoreThread(python);
    return result_or_raise(status, result, &error);
}
