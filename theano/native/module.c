/* The extension module theano.native._runtime. */
#define THEANO_MODULE_FILE
#include "runtime.h"

#include "core/fused.h"
#include "tuning.h"

/* What the other files offer to this one alone. */
extern PyTypeObject VMType, CallerType, EitherType, StepperType, RoutineType, TapeType,
    ReplayerType;
int buffers_init(void), pool_init(void), blas_init(void);
PyObject *set_blas(PyObject *module, PyObject *args), *set_lapack(PyObject *module, PyObject *args);

static PyTypeObject *const types[] = {&RunnerType,  &ThunkType,  &VMType, &EitherType,
                                      &StepperType, &CallerType, &RoutineType, &TapeType,
                                      &ReplayerType, NULL};

static PyMethodDef functions[] = {
    {"set_blas", set_blas, METH_VARARGS,
     "set_blas(routines, get_threads, set_threads)\n\nGive the runtime the addresses of a BLAS."},
    {"set_lapack", set_lapack, METH_VARARGS,
     "set_lapack(singles, doubles)\n\nGive the runtime the addresses of four routines for each."},
    {NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "theano.native._runtime",
    .m_doc = "The virtual machine and the built-in operations.",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__runtime(void)
{
    import_array();
    if (buffers_init() < 0 || pool_init() < 0 || blas_init() < 0)
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    for (PyTypeObject *const *type = types; module && *type; type++)
        if (PyModule_AddType(module, *type) < 0)
            Py_CLEAR(module);
    if (module && (PyModule_AddIntMacro(module, MAX_DIMS) < 0 ||
                   PyModule_AddIntMacro(module, MAX_OPERANDS) < 0 ||
                   PyModule_AddIntMacro(module, SMALL_ITEMS) < 0 ||
                   PyModule_AddIntMacro(module, SMALL_ORDER) < 0 ||
                   PyModule_AddIntMacro(module, TINY_TERMS) < 0 ||
                   PyModule_AddIntMacro(module, TINY_WORK) < 0 ||
                   PyModule_AddIntConstant(module, "HAS_FMA", has_fma()) < 0))
        Py_CLEAR(module);
    return module;
}
