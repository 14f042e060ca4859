/* Reads and checks the parameters that an operation declares with PARAMS. */
#include "params.h"

#include <stdarg.h>

#define MAX_PARAMS 32

struct Binder {
    Thunk *thunk;
    int unread; /* the keywords that no parameter has taken yet, with the next to take last */
    struct {
        PyObject *name, *value;
    } keywords[MAX_PARAMS];
};

static int refuse(Binder *binder, PyObject *error, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PyObject *problem = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    if (problem)
        PyErr_Format(error, "the parameter '%s' of the native operation '%s' %U", name,
                     binder->thunk->kind->name, problem);
    Py_XDECREF(problem);
    return -1;
}

static PyObject *take(Binder *binder, const char *name)
{
    for (int k = binder->unread - 1; k >= 0; k--)
        if (PyUnicode_CompareWithASCIIString(binder->keywords[k].name, name) == 0) {
            PyObject *value = binder->keywords[k].value;
            binder->keywords[k] = binder->keywords[--binder->unread];
            return value;
        }
    refuse(binder, PyExc_TypeError, name, "is missing");
    return NULL;
}

void *bind_memory(Binder *binder, size_t size)
{
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, size);
    int is_held = bytes && PyList_Append(binder->thunk->held, bytes) == 0;
    Py_XDECREF(bytes);
    return is_held ? PyBytes_AS_STRING(bytes) : NULL;
}

static int read_name(Binder *binder, const char *name, PyObject *value, Range range, int64_t *to)
{
    for (*to = range.low; PyUnicode_Check(value) && *to <= range.high; ++*to)
        if (PyUnicode_CompareWithASCIIString(value, range.names[*to]) == 0)
            return 0;
    PyObject *names = PyUnicode_FromString("");
    for (int64_t k = range.low; names && k <= range.high; k++)
        PyUnicode_AppendAndDel(&names, PyUnicode_FromFormat(k ? ", '%s'" : "'%s'", range.names[k]));
    if (names)
        refuse(binder, PyExc_ValueError, name, "takes one of %U, not %R", names, value);
    Py_XDECREF(names);
    return -1;
}

static int read_value(Binder *binder, const char *name, PyObject *value, Range range, int64_t *to)
{
    if (range.names)
        return read_name(binder, name, value, range, to);
    if (!PyIndex_Check(value))
        return refuse(binder, PyExc_TypeError, name, "takes an integer, not %R", value);
    int overflow;
    if ((*to = PyLong_AsLongLongAndOverflow(value, &overflow)) == -1 && PyErr_Occurred())
        return -1;
    if (overflow || *to < range.low || *to > range.high)
        return refuse(binder, PyExc_ValueError, name, "takes an integer from %lld to %lld, not %R",
                      (long long)range.low, (long long)range.high, value);
    return 0;
}

int bind_choice(Binder *binder, const char *name, int64_t *to, Range range)
{
    PyObject *value = take(binder, name);
    return value ? read_value(binder, name, value, range, to) : -1;
}

int bind_integer(Binder *binder, const char *name, int64_t *to, int64_t low, int64_t high)
{
    return bind_choice(binder, name, to, (Range){low, high});
}

int bind_flag(Binder *binder, const char *name, int *to)
{
    PyObject *value = take(binder, name);
    if (value && !PyIndex_Check(value) && !Py_IS_TYPE(value, &PyBoolArrType_Type))
        return refuse(binder, PyExc_TypeError, name, "takes True or False, not %R", value);
    return !value || (*to = PyObject_IsTrue(value)) < 0 ? -1 : 0;
}

int bind_object(Binder *binder, const char *name, PyObject **to)
{
    return (*to = take(binder, name)) ? 0 : -1;
}

int bind_text(Binder *binder, const char *name, PyObject **to)
{
    if ((*to = take(binder, name)) && !PyUnicode_Check(*to))
        return refuse(binder, PyExc_TypeError, name, "takes a string, not %R", *to);
    return *to ? 0 : -1;
}

int bind_bytes(Binder *binder, const char *name, const char **to, Py_ssize_t size)
{
    PyObject *value = take(binder, name);
    if (!value)
        return -1;
    if (!PyBytes_Check(value))
        return refuse(binder, PyExc_TypeError, name, "takes bytes, not %R", value);
    if (PyBytes_GET_SIZE(value) != size)
        return refuse(binder, PyExc_ValueError, name, "takes %zd bytes, not %zd", size,
                      PyBytes_GET_SIZE(value));
    *to = PyBytes_AS_STRING(value);
    return 0;
}

int bind_list(Binder *binder, const char *name, const int64_t **to, Py_ssize_t count, Range range)
{
    PyObject *value = take(binder, name);
    if (value && !PyList_Check(value) && !PyTuple_Check(value))
        return refuse(binder, PyExc_TypeError, name, "takes a list, not %R", value);
    PyObject *given = value ? PySequence_Tuple(value) : NULL;
    if (!given)
        return -1;
    int64_t *items = NULL;
    if (PyTuple_GET_SIZE(given) != count)
        refuse(binder, PyExc_ValueError, name, "takes %zd items, not %zd", count,
               PyTuple_GET_SIZE(given));
    else
        *to = items = bind_memory(binder, count * sizeof *items);
    for (Py_ssize_t k = 0; items && k < count; k++)
        if (read_value(binder, name, PyTuple_GET_ITEM(given, k), range, &items[k]) < 0)
            items = NULL;
    Py_DECREF(given);
    return items ? 0 : -1;
}

int bind_params(Thunk *thunk, PyObject *keywords)
{
    const Kind *kind = thunk->kind;
    if (!kind->bind && !PyDict_GET_SIZE(keywords))
        return 0;
    if (PyDict_GET_SIZE(keywords) > MAX_PARAMS) {
        PyErr_Format(PyExc_TypeError, "too many parameters for the operation '%s'", kind->name);
        return -1;
    }
    /* The thunk holds a copy, and so the strings and bytes to which its parameters point. */
    if (!PyArg_ValidateKeywordArguments(keywords) || !(keywords = PyDict_Copy(keywords)) ||
        !(thunk->held = Py_BuildValue("[N]", keywords)))
        return -1;
    Binder binder = {thunk, (int)PyDict_GET_SIZE(keywords)};
    Py_ssize_t position = 0;
    for (int k = binder.unread - 1; k >= 0; k--)
        PyDict_Next(keywords, &position, &binder.keywords[k].name, &binder.keywords[k].value);
    if (kind->bind && kind->bind(thunk, &binder) < 0)
        return -1;
    if (binder.unread)
        PyErr_Format(PyExc_TypeError, "the native operation '%s' has no parameter %R", kind->name,
                     binder.keywords[0].name);
    return binder.unread ? -1 : 0;
}
