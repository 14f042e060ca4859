// The end of every module built from users' C code. `Instance` and `initialise` come before it.

static void release(PyObject* capsule)
{
    Instance* instance = (Instance*)PyCapsule_GetPointer(capsule, NULL);
    instance->__cleanup();
    Py_DECREF(instance->__cells);
    delete instance;
}

static PyObject* call(PyObject* capsule, PyObject*)
{
    Instance* instance = (Instance*)PyCapsule_GetPointer(capsule, NULL);
    int failure = instance->__run();
    if (!failure)
        Py_RETURN_NONE;
    if (!PyErr_Occurred())
        PyErr_SetString(PyExc_RuntimeError, "C code failed without setting an exception");
    // The last cell tells the caller which step it was.
    PyObject* cells = instance->__cells;
    PyList_SetItem(PyTuple_GET_ITEM(cells, PyTuple_GET_SIZE(cells) - 1), 0, PyLong_FromLong(failure));
    return NULL;
}

static PyMethodDef definition = {"cthunk", call, METH_NOARGS, NULL};

// Returns a callable that runs the code on `cells`, a tuple of lists.
extern "C" __attribute__((visibility("default"))) PyObject* instantiate(PyObject* cells)
{
    static bool initialised = false;
    if (!initialised) {
        if (_import_array() < 0 || initialise() != 0 || PyErr_Occurred())
            return NULL;
        initialised = true;
    }
    Instance* instance = new Instance();
    instance->__cells = Py_NewRef(cells);
    PyObject* capsule = instance->__init() == 0 ? PyCapsule_New(instance, NULL, release) : NULL;
    if (!capsule) {
        if (!PyErr_Occurred())
            PyErr_SetString(PyExc_RuntimeError, "c_init_code_struct failed");
        Py_DECREF(cells);
        delete instance;
        return NULL;
    }
    PyObject* thunk = PyCFunction_New(&definition, capsule);
    Py_DECREF(capsule);
    return thunk;
}
