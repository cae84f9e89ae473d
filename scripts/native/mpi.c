/* skewjoin._mpi: the network of an MPI communicator. It is a module of its own, so that the rest of
 * the package never loads MPI. */
#include "native.h"

#include "skewjoin/mpi.h"

/* (the communicator's Fortran handle, a list): appends the network to the list. A returned value
 * could be lost to a KeyboardInterrupt, and the other ranks would wait for this one for ever. */
static PyObject *open_network(PyObject *module, PyObject *arguments) {
    (void)module;
    int handle = 0;
    PyObject *list = NULL;
    if (!PyArg_ParseTuple(arguments, "iO!", &handle, &PyList_Type, &list))
        return NULL;
    sj_network *network = NULL;
    sj_error error;
    PyThreadState *python = PyEval_SaveThread();
    const sj_status status = sj_mpi_open(MPI_Comm_f2c(handle), &network, &error);
    PyEval_RestoreThread(python);
    if (status != SJ_OK)
        return PyErr_Format(status == SJ_NO_MEMORY ? PyExc_MemoryError : PyExc_ValueError, "%s",
                            error.message);
    PyObject *capsule = PyCapsule_New(network, NETWORK_CAPSULE, NULL);
    const bool listed = capsule && PyList_Append(list, capsule) == 0;
    Py_XDECREF(capsule);
    return listed ? Py_NewRef(Py_None) : NULL;
}

static PyObject *close_network(PyObject *module, PyObject *capsule) {
    (void)module;
    sj_mpi_close(PyCapsule_GetPointer(capsule, NETWORK_CAPSULE));
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *library_version(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    char version[MPI_MAX_LIBRARY_VERSION_STRING + 1] = "";
    int length = 0, initialised = 0;
    MPI_Get_library_version(version, &length);
    MPI_Initialized(&initialised);
    return Py_BuildValue("si", version, initialised);
}

static PyMethodDef METHODS[] = {{"open", open_network, METH_VARARGS, NULL},
                                {"close", close_network, METH_O, NULL},
                                {"library", library_version, METH_NOARGS, NULL},
                                {0}};

static struct PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, "skewjoin._mpi", .m_methods = METHODS};

PyMODINIT_FUNC PyInit__mpi(void) { // NOLINT(bugprone-reserved-identifier)
    return PyModule_Create(&MODULE);
}
