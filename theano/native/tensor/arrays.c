/* Operations that make new arrays by copying, repeating, joining or counting. */
#include "core/params.h"
#include "tuning.h"

static int allocate_vector(Thunk *thunk, npy_intp length)
{
    return thunk_allocate(thunk, 0, &length) ? 0 : -1;
}

static int shape_prepare(Thunk *thunk)
{
    return allocate_vector(thunk, thunk->in[0].layout.ndim);
}

static int shape_execute(Thunk *thunk)
{
    for (int d = 0; d < thunk->in[0].layout.ndim; d++)
        ((int64_t *)PyArray_DATA(thunk->out[0].array))[d] = PyArray_DIM(thunk->in[0].array, d);
    return DONE;
}

PARAMS(LengthParams, AXIS(axis, INPUT_NDIM(0)))

static int shape_i_prepare(Thunk *thunk) { return thunk_allocate(thunk, 0, NULL) ? 0 : -1; }

static int shape_i_execute(Thunk *thunk)
{
    const LengthParams *params = thunk->params;
    *(int64_t *)PyArray_DATA(thunk->out[0].array) = PyArray_DIM(thunk->in[0].array, params->axis);
    return DONE;
}

static int make_vector_prepare(Thunk *thunk) { return allocate_vector(thunk, thunk->nin); }

static int make_vector_execute(Thunk *thunk)
{
    PyArrayObject *out = thunk->out[0].array;
    npy_intp itemsize = PyArray_ITEMSIZE(out);
    for (int k = 0; k < thunk->nin; k++)
        memcpy(PyArray_BYTES(out) + k * itemsize, PyArray_DATA(thunk->in[k].array), itemsize);
    return DONE;
}

static int copy_prepare(Thunk *thunk)
{
    thunk->work = PyArray_SIZE(thunk->in[0].array);
    return thunk_allocate(thunk, 0, PyArray_DIMS(thunk->in[0].array)) ? 0 : -1;
}

static int copy_execute(Thunk *thunk)
{
    copy_in_parallel(thunk->out[0].array, thunk->in[0].array, thunk->threads);
    return DONE;
}

/* The inputs are the value and the lengths. The state is the value, broadcast. */
static int alloc_prepare(Thunk *thunk)
{
    View target, *value = thunk->state;
    target.ndim = thunk->nin - 1;
    for (int d = 0; d < target.ndim; d++)
        target.dims[d] = read_integer(thunk->in[d + 1].array, 0);
    view_of(thunk->in[0].array, value);
    if (view_broadcast(value, &target, "the value") < 0 || !thunk_allocate(thunk, 0, target.dims))
        return -1;
    thunk->work = view_size(&target);
    return 0;
}

static int alloc_execute(Thunk *thunk)
{
    View out;
    view_of(thunk->out[0].array, &out);
    transfer_in_parallel(copier(PyArray_ITEMSIZE(thunk->out[0].array)), out, *(View *)thunk->state,
                         thunk->threads);
    return DONE;
}

static int empty_prepare(Thunk *thunk)
{
    npy_intp dims[MAX_DIMS];
    for (int d = 0; d < thunk->nin; d++)
        dims[d] = read_integer(thunk->in[d].array, 0);
    return thunk_allocate(thunk, 0, dims) ? 0 : -1;
}

/* The inputs are the axis and the parts. The state is the axis, made non-negative. */
static int join_prepare(Thunk *thunk)
{
    View out;
    view_of(thunk->in[1].array, &out);
    npy_intp axis = read_integer(thunk->in[0].array, 0);
    if (axis < -out.ndim || axis >= out.ndim) {
        PyErr_Format(PyExc_IndexError, "cannot join along axis %zd: there are %d", axis, out.ndim);
        return -1;
    }
    *(npy_intp *)thunk->state = axis = (axis + out.ndim) % out.ndim;
    for (int k = 2; k < thunk->nin; k++)
        for (int d = 0; d < out.ndim; d++) {
            npy_intp n = PyArray_DIM(thunk->in[k].array, d);
            if (d == axis) {
                out.dims[d] += n;
            } else if (n != out.dims[d]) {
                PyErr_Format(PyExc_ValueError,
                             "cannot join along axis %zd: on axis %d, part 0 has length %zd and "
                             "part %d has length %zd",
                             axis, d, out.dims[d], k - 1, n);
                return -1;
            }
        }
    thunk->work = view_size(&out);
    return thunk_allocate(thunk, 0, out.dims) ? 0 : -1;
}

/* A task of a join takes `length` indices of the axis `cut`, from every part. */
typedef struct {
    const Thunk *thunk;
    int axis, cut, threads;
    npy_intp length;
} Join;

static void join_slice(void *context, npy_intp task, int thread)
{
    const Join *join = context;
    const Thunk *thunk = join->thunk;
    int axis = join->axis, cut = join->cut;
    View out, part;
    view_of(thunk->out[0].array, &out);
    npy_intp begin = task * join->length;
    out.data += begin * out.strides[cut];
    out.dims[cut] = smaller(join->length, out.dims[cut] - begin);
    for (int k = 1; k < thunk->nin; k++) {
        view_of(thunk->in[k].array, &part);
        part.data += begin * part.strides[cut];
        out.dims[axis] = part.dims[axis];
        part.dims[cut] = out.dims[cut];
        transfer_in_parallel(copier(PyArray_ITEMSIZE(thunk->out[0].array)), out, part, join->threads);
        out.data += part.dims[axis] * out.strides[axis];
    }
}

static int join_execute(Thunk *thunk)
{
    PyArrayObject *out = thunk->out[0].array;
    const npy_intp *dims = PyArray_DIMS(out);
    Join join = {thunk, (int)*(npy_intp *)thunk->state, 0, thunk->threads};
    for (int d = 1; d < join.axis; d++)
        join.cut = dims[d] > dims[join.cut] ? d : join.cut;
    npy_intp tasks = PyArray_NBYTES(out) / (JOIN_PART_BYTES * (thunk->nin - 1));
    if (join.axis == 0 || tasks < 2 || tasks > dims[join.cut]) {
        join.length = dims[join.cut];
        join_slice(&join, 0, 0);
        return DONE;
    }
    join.length = ceil_div(dims[join.cut], tasks);
    join.threads = 1;
    pool_run(join_slice, &join, ceil_div(dims[join.cut], join.length),
             (int)smaller(thunk->threads, 1 + thunk->work / ITEMS_PER_THREAD));
    return DONE;
}

/* The inputs are an integer start, stop and step, and the output is an integer too. */
static int arange_prepare(Thunk *thunk)
{
    int64_t start = read_integer(thunk->in[0].array, 0), stop = read_integer(thunk->in[1].array, 0);
    int64_t step = read_integer(thunk->in[2].array, 0);
    if (step == 0) {
        PyErr_SetString(PyExc_ZeroDivisionError, "the step of arange is zero");
        return -1;
    }
    /* Without a sign, the distance between any two integers fits. */
    int64_t low = step > 0 ? start : stop, high = step > 0 ? stop : start;
    uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
    uint64_t length = low < high ? ((uint64_t)high - (uint64_t)low - 1) / stride + 1 : 0;
    thunk->work = length > NPY_MAX_INTP ? NPY_MAX_INTP : (npy_intp)length;
    return allocate_vector(thunk, thunk->work);
}

static int arange_execute(Thunk *thunk)
{
    uint64_t value = read_integer(thunk->in[0].array, 0), step = read_integer(thunk->in[2].array, 0);
    void *out = PyArray_DATA(thunk->out[0].array);
    npy_intp length = thunk->work;
#define COUNT_AS(type)                                                                            \
    case sizeof(type):                                                                            \
        for (npy_intp i = 0; i < length; i++, value += step)                                      \
            ((type *)out)[i] = (type)value;                                                       \
        break;
    switch (PyArray_ITEMSIZE(thunk->out[0].array)) {
        COUNT_AS(uint8_t)
        COUNT_AS(uint16_t)
        COUNT_AS(uint32_t)
        COUNT_AS(uint64_t)
    }
    return DONE;
}

static const Kind array_kinds[] = {
    {"shape", 0, shape_prepare, shape_execute},
    {"shape_i", 0, shape_i_prepare, shape_i_execute, bind_LengthParams},
    {"make_vector", 0, make_vector_prepare, make_vector_execute},
    {"copy", 0, copy_prepare, copy_execute},
    {"alloc", sizeof(View), alloc_prepare, alloc_execute},
    {"empty", 0, empty_prepare},
    {"join", sizeof(npy_intp), join_prepare, join_execute},
    {"arange", 0, arange_prepare, arange_execute},
    {NULL},
};
REGISTER(array_kinds)
