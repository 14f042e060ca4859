/* Pooling over the last one to three axes, and its gradients. Tasks are whole images. */
#include "core/contiguous.h"
#include "core/fused.h"
#include "core/params.h"
#include "tuning.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define AXES 3
#define LARGEST_SQUARE 4 /* that has loops of its own */
#define FOLD_LANES 8

/* The inputs before the window, stride and padding are the images, and then for each role:
 * nothing; the maxima, if the mode has them, and the gradient of the result; the maxima and
 * something like the images. */
typedef enum { POOL, SPREAD, COLLECT } Role;
typedef enum { MAX, SUM, AVERAGE_WITH_PADDING, AVERAGE_WITHOUT_PADDING } Mode;
static const char *const role_names[] = {
    [POOL] = "pool", [SPREAD] = "spread", [COLLECT] = "collect"};
static const char *const mode_names[] = {
    [MAX] = "max", [SUM] = "sum",
    [AVERAGE_WITH_PADDING] = "average_inc_pad", [AVERAGE_WITHOUT_PADDING] = "average_exc_pad"};

PARAMS(PoolingParams,
       CHOICE(role, role_names) CHOICE(mode, mode_names) FLAG(ignore_border)
       INTEGER_IN(ndim, 0, smaller(AXES, INPUT_NDIM(0))))

typedef struct {
    npy_intp image, window, stride, pad, out;
} Axis;

/* The items of the image in one window, and how many it counts as. */
typedef struct {
    npy_intp begin, end, divisor;
} Span;

typedef struct {
    Role role;
    Mode mode;
    Axis axis[AXES];
    Span *spans[AXES];
    npy_intp images, per_task, image_size, out_size, thread_bytes;
    npy_intp width; /* of a row of the image, with all that its windows reach over */
    npy_intp square;
    char *x, *maxima, *given, *result, *memory;
} Pooling;

/* Returns the side of the windows, if they are squares on a square grid and none is cut; or 0. */
static npy_intp side_of_squares(const Axis *a)
{
    int are_squares = a[0].image == 1 && a[0].out == 1 && a[0].window == 1;
    for (int d = 1; d < AXES; d++)
        are_squares &= !a[d].pad && a[d].window == a[2].window && a[d].stride == a[2].stride &&
                       (a[d].out - 1) * a[d].stride + a[d].window <= a[d].image;
    return are_squares ? a[2].window : 0;
}

/* Each returns a bit for each of four items: whether it is at least `best`. */
#ifdef __SSE2__
static inline unsigned reaching_float(const float *x, float best)
{
    return _mm_movemask_ps(_mm_cmpge_ps(_mm_loadu_ps(x), _mm_set1_ps(best)));
}

static inline unsigned reaching_double(const double *x, double best)
{
    return _mm_movemask_pd(_mm_cmpge_pd(_mm_loadu_pd(x), _mm_set1_pd(best))) |
           _mm_movemask_pd(_mm_cmpge_pd(_mm_loadu_pd(x + 2), _mm_set1_pd(best))) << 2;
}
#else
#define reaching_float(x, best) \
    (((x)[0] >= best) | ((x)[1] >= best) << 1 | ((x)[2] >= best) << 2 | ((x)[3] >= best) << 3)
#define reaching_double reaching_float
#endif

#define REAL float
#define NAMED(name) name##_float
#include "pooling_template.h"
#define REAL double
#define NAMED(name) name##_double
#include "pooling_template.h"

static npy_intp pooled_length(const Axis *a, int ignore_border)
{
    npy_intp room = a->image + 2 * a->pad - a->window;
    if (!a->image)
        return 0;
    if (ignore_border)
        return room < 0 ? 0 : room / a->stride + 1;
    return smaller(ceil_div(a->image, a->stride), ceil_div(larger(room, 0), a->stride) + 1);
}

/* Fills in the axes, and turns `dims` from the shape of the images into that of the result. */
static int read_axes(Thunk *thunk, Pooling *p, npy_intp *dims)
{
    const PoolingParams *params = thunk->params;
    const Slot *settings = thunk->in + thunk->nin - 3;
    int ndim = (int)params->ndim, ignore_border = params->ignore_border;
    int fits = 1;
    for (int k = 0; k < 3; k++)
        fits &= PyArray_SIZE(settings[k].array) == ndim;
    dims += thunk->in[0].layout.ndim - ndim;
    for (int d = 0; d < AXES; d++)
        p->axis[d] = (Axis){1, 1, 1, 0, 1};
    for (int d = 0; fits && d < ndim; d++) {
        Axis *a = &p->axis[AXES - ndim + d];
        *a = (Axis){dims[d], read_integer(settings[0].array, d), read_integer(settings[1].array, d),
                    read_integer(settings[2].array, d)};
        fits = a->stride > 0 && a->pad >= 0 && a->pad < a->window && (ignore_border || !a->pad) &&
               larger(a->window, a->stride) <= INT32_MAX;
        dims[d] = a->out = fits ? pooled_length(a, ignore_border) : 0;
    }
    if (fits)
        return 0;
    PyErr_Format(PyExc_ValueError,
                 "cannot pool over %d axes with the window %S, the stride %S and the padding %S",
                 ndim, settings[0].array, settings[1].array, settings[2].array);
    return -1;
}

/* While each window takes whole rows, they become part of the axis before: short rows fill no
 * vector. That is the case in pooling over time, and over whole images. */
static void merge_whole_rows(Axis *a)
{
    for (int merged = 1; merged < AXES; merged++) {
        const npy_intp n = a[2].image;
        const Axis *b = &a[1];
        int is_small = n == 1 || b->window <= POOLING_MERGED_WINDOW / n;
        /* The last axis is padded in memory. */
        if (a[2].window != n || a[2].pad || !is_small || b->pad > b->image)
            return;
        a[2] = (Axis){b->image * n, b->window * n, b->stride * n, b->pad * n, b->out};
        a[1] = a[0];
        a[0] = (Axis){1, 1, 1, 0, 1};
    }
}

/* Returns the data of input k, which must have the shape `dims`, made contiguous. */
static char *read_input(Thunk *thunk, int k, const npy_intp *dims)
{
    PyArrayObject *array = thunk->in[k].array;
    int ndim = PyArray_NDIM(array);
    if (!PyArray_CompareLists(dims, PyArray_DIMS(array), ndim)) {
        PyObject *shape = PyArray_IntTupleFromIntp(ndim, dims);
        if (shape)
            PyErr_Format(PyExc_ValueError, "input %d of this pooling must have the shape %S", k,
                         shape);
        Py_XDECREF(shape);
        return NULL;
    }
    return thunk_contiguous(thunk, k);
}

static void list_spans(Pooling *p, Span *spans)
{
    for (int d = 0; d < AXES; d++) {
        const Axis *a = &p->axis[d];
        p->spans[d] = spans;
        for (npy_intp k = 0; k < a->out; k++, spans++) {
            npy_intp begin = k * a->stride - a->pad, end = begin + a->window;
            *spans = (Span){larger(begin, 0), smaller(end, a->image), 1};
            if (p->mode == AVERAGE_WITH_PADDING)
                spans->divisor = smaller(end, a->image + a->pad) - begin;
            else if (p->mode == AVERAGE_WITHOUT_PADDING)
                spans->divisor = spans->end - spans->begin;
        }
    }
}

static int pooling_prepare(Thunk *thunk)
{
    const PoolingParams *params = thunk->params;
    Pooling *p = thunk->state;
    View x, pooled;
    view_of(thunk->in[0].array, &x);
    pooled = x;
    p->role = (Role)params->role;
    p->mode = (Mode)params->mode;
    if (read_axes(thunk, p, pooled.dims) < 0)
        return -1;
    int has_maxima = p->role != POOL && p->mode == MAX;
    if (((p->role == POOL || has_maxima) && !(p->x = read_input(thunk, 0, x.dims))) ||
        (has_maxima && !(p->maxima = read_input(thunk, 1, pooled.dims))) ||
        (p->role != POOL && !(p->given = read_input(thunk, 1 + has_maxima,
                                                    p->role == SPREAD ? pooled.dims : x.dims))) ||
        !thunk_allocate(thunk, 0, p->role == SPREAD ? x.dims : pooled.dims))
        return -1;
    p->result = PyArray_BYTES(thunk->out[0].array);
    if (!view_size(&pooled))
        return 0;
    Axis *a = p->axis;
    thunk->work = view_size(&x);
    p->image_size = a[0].image * a[1].image * a[2].image;
    p->out_size = a[0].out * a[1].out * a[2].out;
    p->images = thunk->work / p->image_size;
    if (!(p->square = side_of_squares(a)) || p->square > LARGEST_SQUARE) {
        merge_whole_rows(a);
        p->square = 0;
    }
    p->per_task = ceil_div(POOLING_TASK_ITEMS, p->image_size);
    npy_intp span_bytes = round_up((a[0].out + a[1].out + a[2].out) * sizeof(Span), 64);
    /* A window that is longer than the padded row holds no more than the row. */
    a[2].window = smaller(a[2].window, a[2].image + 2 * a[2].pad);
    p->width = larger((a[2].out - 1) * a[2].stride + a[2].window, a[2].pad + a[2].image);
    p->thread_bytes = round_up(2 * a[1].out * p->width * PyArray_ITEMSIZE(thunk->out[0].array), 64);
    npy_intp threads = smaller(thunk->threads, p->images);
    char *scratch = thunk_scratch(thunk, span_bytes + threads * p->thread_bytes);
    if (!scratch)
        return -1;
    p->memory = scratch + span_bytes;
    list_spans(p, (Span *)scratch);
    return 0;
}

static int pooling_execute(Thunk *thunk)
{
    Pooling *p = thunk->state;
    PyArrayObject *out = thunk->out[0].array;
    if (!thunk->work)
        memset(p->result, 0, PyArray_NBYTES(out));
    else
        pool_run(PyArray_ITEMSIZE(out) == 4 ? run_float : run_double, p,
                 ceil_div(p->images, p->per_task), thunk->threads);
    return DONE;
}

static const Kind pooling_kinds[] = {
    {"pooling", sizeof(Pooling), pooling_prepare, pooling_execute, bind_PoolingParams},
    {NULL},
};
REGISTER(pooling_kinds)
