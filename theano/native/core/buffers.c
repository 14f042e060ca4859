/* Reuse of large blocks of memory. A block fresh from the system costs a page fault for every
 * 4 KiB, which is more than most loops spend on computing. Everything here runs under the GIL. */
#include "runtime.h"
#include "tuning.h"

#include <stdlib.h>
#include <sys/mman.h>

#define ALIGNMENT 64 /* also the size of a block's header, which holds its capacity */

static char *idle[MAX_IDLE_BLOCKS]; /* the latest is last, and the likeliest to be in cache */
static int idle_count;
static size_t idle_bytes;
static PyObject *handler_capsule;

static size_t *capacity(void *data) { return (size_t *)((char *)data - ALIGNMENT); }

static char *remove_idle(int i)
{
    char *data = idle[i];
    memmove(idle + i, idle + i + 1, (--idle_count - i) * sizeof *idle);
    idle_bytes -= *capacity(data);
    return data;
}

void *buffer_take(size_t size)
{
    for (int i = idle_count - 1; i >= 0; i--)
        if (*capacity(idle[i]) >= size && *capacity(idle[i]) - size <= size / 4)
            return remove_idle(i);
    void *block;
    if (size > SIZE_MAX / 2)
        return NULL;
    while (posix_memalign(&block, ALIGNMENT, size + ALIGNMENT) != 0) {
        if (!idle_count)
            return NULL;
        free(capacity(remove_idle(0)));
    }
#ifdef MADV_HUGEPAGE
    if (size >= HUGE_BYTES)
        madvise((void *)round_up((npy_intp)block, 4096), size - 4096, MADV_HUGEPAGE);
#endif
    *(size_t *)block = size;
    return (char *)block + ALIGNMENT;
}

void buffer_give(void *data)
{
    if (!data)
        return;
    size_t size = *capacity(data);
    if (size > MAX_IDLE_BYTES || size <= SMALL_BYTES) {
        free(capacity(data));
        return;
    }
    while (idle_count == MAX_IDLE_BLOCKS || idle_bytes + size > MAX_IDLE_BYTES)
        free(capacity(remove_idle(0)));
    idle[idle_count++] = data;
    idle_bytes += size;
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
        memcpy(data, old, size < *capacity(old) ? size : *capacity(old));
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
