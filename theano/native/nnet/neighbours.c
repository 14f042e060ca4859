/* The patches of images as the rows of a matrix, and the transpose of that: adding rows back. */
#include "core/contiguous.h"
#include "core/params.h"
#include "tuning.h"

enum { VALID, IGNORE_BORDERS, WRAP_CENTERED, HALF, FULL };
static const char *const mode_names[] = {
    [VALID] = "valid", [IGNORE_BORDERS] = "ignore_borders", [WRAP_CENTERED] = "wrap_centered",
    [HALF] = "half",   [FULL] = "full"};

PARAMS(NeighboursParams, CHOICE(mode, mode_names) FLAG(adds_back))

typedef struct {
    npy_intp image, patch, step, before, count;
} Axis;

typedef struct {
    Axis down, across;
    int wraps, adds_back;
    npy_intp images, per_task, itemsize;
    char *x, *rows;
    Transfer transfer;
} Patches;

static int measure(Axis *a, int mode)
{
    if (a->image < 0 || smaller(a->patch, a->step) < 1 || larger(a->patch, a->step) > INT32_MAX) {
        PyErr_Format(PyExc_ValueError,
                     "cannot take patches of length %zd, %zd apart, from %zd items", a->patch,
                     a->step, a->image);
        return -1;
    }
    a->before = mode == FULL ? a->patch - 1 : mode >= WRAP_CENTERED ? a->patch / 2 : 0;
    npy_intp room = a->image + 2 * a->before - a->patch;
    a->count = room < 0 ? 0 : room / a->step + 1;
    if (mode == WRAP_CENTERED ? a->patch % 2 && a->patch <= a->image
                              : mode == IGNORE_BORDERS || (room >= 0 && room % a->step == 0))
        return 0;
    PyErr_Format(PyExc_TypeError,
                 "patches of length %zd, %zd apart, do not fit %zd items in this mode", a->patch,
                 a->step, a->image);
    return -1;
}

/* The inputs are the images or the rows, the shape and the step of a patch, and for adding back,
 * the shape of the images. */
static int neighbours_prepare(Thunk *thunk)
{
    const NeighboursParams *params = thunk->params;
    Patches *p = thunk->state;
    npy_intp dims[4];
    int mode = (int)params->mode;
    p->adds_back = params->adds_back;
    p->wraps = mode == WRAP_CENTERED;
    for (int k = 1; k < thunk->nin; k++)
        if (PyArray_SIZE(thunk->in[k].array) != (k < 3 ? 2 : 4)) {
            PyErr_SetString(PyExc_ValueError,
                            "a patch and a step have 2 lengths, and images have 4");
            return -1;
        }
    for (int d = 0; d < 4; d++)
        dims[d] =
            p->adds_back ? read_integer(thunk->in[3].array, d) : PyArray_DIM(thunk->in[0].array, d);
    for (int d = 0; d < 2; d++) {
        Axis *a = d ? &p->across : &p->down;
        *a = (Axis){dims[d + 2], read_integer(thunk->in[1].array, d),
                    read_integer(thunk->in[2].array, d)};
        if (measure(a, mode) < 0)
            return -1;
    }
    if ((double)dims[0] * dims[1] * p->down.count * p->across.count > (double)NPY_MAX_INTP / 2) {
        PyErr_NoMemory();
        return -1;
    }
    p->images = dims[0] * dims[1];
    npy_intp shape[] = {p->images * p->down.count * p->across.count,
                        p->down.patch * p->across.patch};
    if (p->adds_back && !PyArray_CompareLists(shape, PyArray_DIMS(thunk->in[0].array), 2)) {
        PyErr_Format(PyExc_ValueError, "such images have %zd patches of %zd items", shape[0],
                     shape[1]);
        return -1;
    }
    char *given = thunk_contiguous(thunk, 0);
    PyArrayObject *out = given ? thunk_allocate(thunk, 0, p->adds_back ? dims : shape) : NULL;
    if (!out)
        return -1;
    p->x = p->adds_back ? PyArray_BYTES(out) : given;
    p->rows = p->adds_back ? given : PyArray_BYTES(out);
    p->itemsize = PyArray_ITEMSIZE(out);
    p->transfer = p->adds_back ? adder(PyArray_TYPE(out)) : copier(p->itemsize);
    thunk->work = shape[0] * shape[1];
    return 0;
}

/* Moves one row of an image to or from one row of each patch in a row of patches. */
static void move_row(const Patches *p, char *x, char *rows)
{
    const Axis *a = &p->across;
    const npy_intp size = p->itemsize, next = p->down.patch * a->patch * size;
    for (npy_intp j = 0; j < a->patch; j++)
        for (int turn = -p->wraps; turn <= p->wraps; turn++) {
            npy_intp shift = j - a->before + turn * a->image;
            npy_intp first = shift < 0 ? ceil_div(-shift, a->step) : 0, end = a->count;
            if ((end - 1) * a->step + shift >= a->image)
                end = ceil_div(larger(a->image - shift, 0), a->step);
            char *pixels = x + (first * a->step + shift) * size,
                 *items = rows + first * next + j * size;
            if (first < end && p->adds_back)
                p->transfer(pixels, a->step * size, items, next, end - first);
            else if (first < end)
                p->transfer(items, next, pixels, a->step * size, end - first);
        }
}

static void move_images(void *context, npy_intp task, int thread)
{
    const Patches *p = context;
    const Axis *a = &p->down;
    const npy_intp row_bytes = p->across.image * p->itemsize, piece = p->across.patch * p->itemsize;
    for (npy_intp n = task * p->per_task; n < smaller((task + 1) * p->per_task, p->images); n++)
        for (npy_intp k = 0; k < a->count; k++)
            for (npy_intp i = 0; i < a->patch; i++) {
                npy_intp y = k * a->step + i - a->before;
                y = p->wraps ? (y + a->image) % a->image : y;
                if (y >= 0 && y < a->image)
                    move_row(p, p->x + (n * a->image + y) * row_bytes,
                             p->rows +
                                 ((n * a->count + k) * p->across.count * a->patch + i) * piece);
            }
}

static int neighbours_execute(Thunk *thunk)
{
    const NeighboursParams *params = thunk->params;
    Patches *p = thunk->state;
    if (p->adds_back || params->mode >= HALF)
        memset(PyArray_DATA(thunk->out[0].array), 0, PyArray_NBYTES(thunk->out[0].array));
    if (!thunk->work)
        return DONE;
    p->per_task = ceil_div(NEIGHBOURS_TASK_ITEMS, thunk->work / p->images);
    pool_run(move_images, p, ceil_div(p->images, p->per_task), thunk->threads);
    return DONE;
}

static const Kind neighbours_kinds[] = {
    {"neighbours", sizeof(Patches), neighbours_prepare, neighbours_execute, bind_NeighboursParams},
    {NULL},
};
REGISTER(neighbours_kinds)
