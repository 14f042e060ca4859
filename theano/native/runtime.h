/* What the files of the runtime share. */
#ifndef THEANO_RUNTIME_H
#define THEANO_RUNTIME_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL theano_numpy_api
#ifndef THEANO_MODULE_FILE
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <stdint.h>
#include <string.h>

#include "core/processor.h"
#include "core/runner.h"
#include "core/system.h"

#define MAX_DIMS 32
#define MAX_OPERANDS 96
#define MAX_THREADS 256

static inline npy_intp smaller(npy_intp a, npy_intp b) { return a < b ? a : b; }
static inline npy_intp larger(npy_intp a, npy_intp b) { return a > b ? a : b; }
static inline npy_intp ceil_div(npy_intp a, npy_intp b) { return (a + b - 1) / b; }
static inline npy_intp round_up(npy_intp a, npy_intp b) { return ceil_div(a, b) * b; }

/* Cells: Python lists of one item. cell_put steals the reference to the value. */

static inline PyObject *cell_get(PyObject *cell)
{
    return PyList_GET_SIZE(cell) ? PyList_GET_ITEM(cell, 0) : Py_None;
}

static inline void cell_put(PyObject *cell, PyObject *value)
{
    PyObject *old = value;
    if (PyList_GET_SIZE(cell)) {
        old = PyList_GET_ITEM(cell, 0);
        PyList_SET_ITEM(cell, 0, value);
    }
    Py_DECREF(old);
}

static inline void cell_clear(PyObject *cell) { cell_put(cell, Py_NewRef(Py_None)); }

static inline void clear_cells(PyObject *tuple)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++)
        cell_clear(PyTuple_GET_ITEM(tuple, i));
}

/* Gives each of the cells `to` the value of its fellow in `from`. */
static inline void copy_cells(PyObject *to, PyObject *from)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(to); i++)
        cell_put(PyTuple_GET_ITEM(to, i), Py_NewRef(cell_get(PyTuple_GET_ITEM(from, i))));
}

/* Whether `value` is an array whose memory nothing but its one holder can reach. */
static inline int is_private(PyObject *value)
{
    return Py_REFCNT(value) == 1 && PyArray_CheckExact(value) &&
           PyArray_CHKFLAGS((PyArrayObject *)value, NPY_ARRAY_OWNDATA | NPY_ARRAY_WRITEABLE);
}

/* The type of a tensor variable. */
typedef struct {
    PyArray_Descr *descr; /* NULL if the variable is not a tensor */
    int ndim;
    unsigned broadcast; /* a bit for each axis of length one */
} Layout;

static inline int layout_matches(const Layout *layout, PyObject *value)
{
    PyArrayObject *array = (PyArrayObject *)value;
    if (!PyArray_CheckExact(value) || PyArray_NDIM(array) != layout->ndim || !layout->descr ||
        !PyArray_ISALIGNED(array))
        return 0;
    if (PyArray_DESCR(array) != layout->descr &&
        !PyArray_EquivTypes(PyArray_DESCR(array), layout->descr))
        return 0;
    for (unsigned rest = layout->broadcast; rest; rest &= rest - 1)
        if (PyArray_DIM(array, __builtin_ctz(rest)) != 1)
            return 0;
    return 1;
}

/* core/thunk.c */

typedef struct Thunk Thunk;
typedef struct Binder Binder;

/* One built-in operation. Whatever can be refused is refused by `prepare`. */
typedef struct {
    const char *name;
    size_t state_size;
    /* Checks the inputs and makes the outputs. Returns -1 with an exception set. */
    int (*prepare)(Thunk *);
    /* Fills the outputs without the Python API, and returns a Status. NULL for views. */
    int (*execute)(Thunk *);
    /* Reads the parameters, if there are any; see core/params.h. */
    int (*bind)(Thunk *, Binder *);
} Kind;

typedef enum { DONE = 0, DIVIDED_BY_ZERO = 1, RAISED = 2, NEGATIVE_POWER = 4 } Status;
#define NEGATIVE_POWER_TEXT "an integer to a negative integer power is a fraction; use a float"

typedef struct {
    PyObject *cell;
    PyArrayObject *array; /* owned, from prepare until release */
    Layout layout;
    int overwrites; /* for an output: the input whose memory it may take, or -1 */
} Slot;

struct Thunk {
    Runner runner;
    const Kind *kind;
    int nin, nout, busy;
    Slot *in, *out;
    const void *params; /* the struct that the operation declares with PARAMS */
    PyObject *held;     /* a list of the objects in which that lies, and to which it points */
    int threads;
    npy_intp parallel_size; /* the fewest elements for which a loop uses threads */
    npy_intp work;          /* set by prepare; with enough of it, execute releases the GIL */
    void *state;
    char *scratch;
    size_t scratch_size;
    PyObject *dict;
};

extern PyTypeObject ThunkType;
int layout_parse(PyObject *spec, Layout *layout);
PyObject *layout_coerce(const Layout *layout, PyObject *value, int position);
int thunk_prepare(Thunk *thunk);
int thunk_execute(Thunk *thunk);
void thunk_release(Thunk *thunk);
int thunk_run(Thunk *thunk);
/* Makes output k C-contiguous with these lengths: the input it overwrites, the array of the
 * previous call, or a new one. */
PyArrayObject *thunk_allocate(Thunk *thunk, int k, const npy_intp *dims);
/* Makes `array`, whose reference is stolen and which may be NULL, output k. */
int thunk_set(Thunk *thunk, int k, PyObject *array);
char *thunk_scratch(Thunk *thunk, size_t size);

/* core/buffers.c */

void *buffer_take(size_t size);
void buffer_give(void *data);
PyObject *array_new(PyArray_Descr *descr, int ndim, const npy_intp *dims);

/* core/threads.c */

typedef void (*Task)(void *context, npy_intp index, int thread);
/* Runs `task` for each index below `count`, on threads numbered below `threads`. */
void pool_run(Task task, void *context, npy_intp count, int threads);
extern unsigned long fork_count;

/* core/strided.c */

typedef struct {
    char *data;
    int ndim;
    npy_intp dims[MAX_DIMS], strides[MAX_DIMS];
} View;

/* Combines n items of `from` into n items of `to`. */
typedef void (*Transfer)(char *to, npy_intp to_step, const char *from, npy_intp from_step,
                         npy_intp n);
Transfer copier(npy_intp itemsize);
Transfer adder(int typenum);
void view_of(PyArrayObject *array, View *view);
npy_intp view_size(const View *view);
/* Gives `view` the shape of `target` by NumPy's rule, or raises a ValueError about `what`. */
int view_broadcast(View *view, const View *target, const char *what);
PyObject *view_to_array(const View *view, PyArrayObject *base);
/* Merges the axes that both views, of one shape, can walk as one. Leaves at least one axis. */
void views_simplify(View *a, View *b);
void transfer_simplified(Transfer transfer, const View *to, char *to_data, const View *from,
                         const char *from_data);
void transfer_views(Transfer transfer, View to, View from);
/* Copies a matrix with these strides to dense rows. */
void copy_to_tile(npy_intp itemsize, char *tile, char *from, npy_intp down, npy_intp right,
                  npy_intp rows, npy_intp columns);
void transfer_in_parallel(Transfer transfer, View to, View from, int threads);
void copy_in_parallel(PyArrayObject *to, PyArrayObject *from, int threads);
static inline void copy_array(PyArrayObject *to, PyArrayObject *from) { copy_in_parallel(to, from, 1); }
/* Reads an integer of any dtype. An unsigned one that does not fit reads as the largest. */
npy_intp read_integer(PyArrayObject *array, npy_intp position);

/* Steps `index` through `dims` in C order. Returns the axis that advanced, or -1 at the end. */
static inline int next_index(npy_intp *index, const npy_intp *dims, int ndim)
{
    while (--ndim >= 0 && ++index[ndim] == dims[ndim])
        index[ndim] = 0;
    return ndim;
}

static inline npy_intp offset_at(const npy_intp *index, const npy_intp *strides, int ndim)
{
    npy_intp offset = 0;
    for (int d = 0; d < ndim; d++)
        offset += index[d] * strides[d];
    return offset;
}

/* A file offers its operations by REGISTER, in an array that ends with a Kind without a name. */

typedef struct KindList {
    const Kind *kinds;
    const struct KindList *next;
} KindList;
extern KindList *kind_lists;

#define REGISTER(array)                                                                           \
    __attribute__((constructor)) static void register_##array(void)                               \
    {                                                                                             \
        static KindList list = {array};                                                           \
        list.next = kind_lists;                                                                   \
        kind_lists = &list;                                                                       \
    }

#endif
