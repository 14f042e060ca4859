/* The memory of arrays and scratch space: large blocks lie in the arena, the rest with malloc. */
#include "core/arena.h"
#include "runtime.h"
#include "tuning.h"

/* What precedes the data of a block. Its size is the alignment of that data. */
typedef union {
    struct {
        size_t capacity;
        int region; /* of the arena, or -1 */
    };
    char line[CACHE_LINE];
} Header;

static PyObject *handler_capsule;

static Header *header_of(void *data) { return (Header *)data - 1; }

void *buffer_take(size_t size)
{
    if (size > SIZE_MAX / 4)
        return NULL;
    size_t whole = sizeof(Header) + round_up(size, sizeof(Header));
    int region = -1;
    void *block = size > SMALL_BYTES && size <= MAX_IDLE_BYTES ? arena_take(whole, &region) : NULL;
    if (!block && !(block = aligned_take(sizeof(Header), sizeof(Header) + size)))
        return NULL;
    if (region < 0)
        ask_for_huge_pages(block, size);
    *(Header *)block = (Header){{size, region}};
    return (Header *)block + 1;
}

void buffer_give(void *data)
{
    Header *header = data ? header_of(data) : NULL;
    if (header && header->region >= 0)
        arena_give(header, sizeof *header + round_up(header->capacity, sizeof *header), header->region);
    else
        aligned_give(header);
}

/* NumPy's allocator interface, through which our arrays own their memory like any other. */

static void *handler_malloc(void *context, size_t size) { return buffer_take(size); }

static void *handler_calloc(void *context, size_t count, size_t itemsize)
{
    void *data = buffer_take(count * itemsize);
    return data ? memset(data, 0, count * itemsize) : NULL;
}

static void *handler_realloc(void *context, void *old, size_t size)
{
    void *data = buffer_take(size);
    if (data && old) {
        memcpy(data, old, smaller(size, header_of(old)->capacity));
        buffer_give(old);
    }
    return data;
}

static void handler_free(void *context, void *data, size_t size) { buffer_give(data); }

static PyDataMem_Handler handler = {
    "theano", 1, {NULL, handler_malloc, handler_calloc, handler_realloc, handler_free}};

int buffers_init(void)
{
    handler_capsule = PyCapsule_New(&handler, "mem_handler", NULL);
    return handler_capsule ? 0 : -1;
}

PyObject *array_new(PyArray_Descr *descr, int ndim, const npy_intp *dims)
{
    double bytes = PyDataType_ELSIZE(descr);
    for (int d = 0; d < ndim; d++)
        bytes *= dims[d];
    PyObject *usual = NULL;
    if (bytes > SMALL_BYTES && !(usual = PyDataMem_SetHandler(handler_capsule)))
        return NULL;
    Py_INCREF(descr);
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descr, ndim, dims, NULL, NULL, 0, NULL);
    if (usual) {
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        Py_XDECREF(PyDataMem_SetHandler(usual));
        Py_DECREF(usual);
        PyErr_Restore(type, error, traceback);
    }
    return array;
}
