/* The convolution and its two gradients: reads and checks the arrays, and describes the work. */
#include "conv.h"
#include "core/params.h"
#include "tuning.h"

#define MAX_FILTER_AXES 6

static const char *const direction_names[] = {
    [FORWARD] = "forward", [BACK_TO_IMAGES] = "images", [BACK_TO_FILTERS] = "filters"};
enum { GIVEN, HALF, FULL }; /* a padding is given, or depends on the filters */
static const char *const border_names[] = {[GIVEN] = "given", [HALF] = "half", [FULL] = "full"};

PARAMS(ConvParams,
       CHOICE(direction, direction_names) INTEGER_IN(groups, 1, INT64_MAX) FLAG(flip) FLAG(unshared)
       FLAG(winograd)        /* it may be used */
       INTEGER(vector_bytes) /* the widest vectors that may be used */
       INTEGER_IN(space, 1, AXES - 1) /* the number of axes of space, and for each of them: */
       INTEGERS_IN(strides, p->space, 1, INT64_MAX) INTEGERS_IN(dilations, p->space, 1, INT64_MAX)
       CHOICES(borders, p->space, border_names) INTEGERS(before, p->space) INTEGERS(after, p->space)
       /* The lengths that the operands must have, or -1. */
       INTEGERS(image_hint, 2 + p->space) INTEGERS(filter_hint, 2 + p->space * (1 + p->unshared)))

typedef struct {
    Conv conv, tiled; /* the second is tried first, if it is by tiles */
    View weights; /* to be copied to conv.w, if it has data */
    npy_intp x[AXES + 1], w[MAX_FILTER_AXES], y[AXES + 1]; /* the shapes */
    int ndim, w_ndim, is_narrow;
    char *scratch;
} State;

static int refuse(const State *s, const char *problem)
{
    PyObject *x = PyArray_IntTupleFromIntp(s->ndim, s->x);
    PyObject *w = PyArray_IntTupleFromIntp(s->w_ndim, s->w);
    if (x && w)
        PyErr_Format(PyExc_ValueError,
                     "cannot convolve images of shape %S with filters of shape %S: %s", x, w,
                     problem);
    Py_XDECREF(x);
    Py_XDECREF(w);
    return -1;
}

static void copy_shape(npy_intp *shape, PyArrayObject *array)
{
    memcpy(shape, PyArray_DIMS(array), PyArray_NDIM(array) * sizeof *shape);
}

/* Finds the shapes of the images and the filters. A gradient is told their last lengths. */
static int read_shapes(Thunk *thunk, const ConvParams *params, State *s)
{
    PyArrayObject *first = thunk->in[0].array, *second = thunk->in[1].array;
    int space = s->ndim - 2;
    if (params->direction == FORWARD) {
        copy_shape(s->x, first);
        copy_shape(s->w, second);
        return 0;
    }
    if (PyArray_SIZE(thunk->in[2].array) != space) {
        PyErr_Format(PyExc_ValueError, "the shape must have %d entries, one for each axis of space",
                     space);
        return -1;
    }
    npy_intp *wanted = s->x + 2;
    if (params->direction == BACK_TO_IMAGES) {
        copy_shape(s->w, first);
        s->x[0] = PyArray_DIM(second, 0);
        s->x[1] = s->w[s->w_ndim - space - 1] * params->groups;
    } else {
        copy_shape(s->x, first);
        wanted = s->w + s->w_ndim - space;
        for (int d = 0; d <= space * params->unshared; d++)
            s->w[d] = PyArray_DIM(second, d + 1);
        wanted[-1] = s->x[1] / params->groups;
    }
    for (int d = 0; d < space; d++)
        wanted[d] = read_integer(thunk->in[2].array, d);
    return 0;
}

static int contradicts(const int64_t *hint, const npy_intp *shape, int ndim)
{
    while (ndim-- > 0)
        if (hint[ndim] >= 0 && hint[ndim] != shape[ndim])
            return 1;
    return 0;
}

static npy_intp padding(npy_intp border, npy_intp given, npy_intp span)
{
    return border == HALF ? span / 2 : border == FULL ? span - 1 : given;
}

/* Fills in the axes, and the shape of y. */
static int measure(const ConvParams *params, State *s)
{
    Conv *conv = &s->conv;
    int space = s->ndim - 2;
    const npy_intp *kernel = s->w + s->w_ndim - space;
    if (contradicts(params->image_hint, s->x, s->ndim))
        return refuse(s, "the hint for the shape of the images says otherwise");
    if (contradicts(params->filter_hint, s->w, s->w_ndim))
        return refuse(s, "the hint for the shape of the filters says otherwise");
    if (s->x[1] != kernel[-1] * params->groups)
        return refuse(s, "the images must have the channels of a filter, times the groups");
    if (s->w[0] % params->groups)
        return refuse(s, "the filters cannot be shared equally between the groups");
    for (int d = 0; d < AXES; d++)
        conv->axis[d] = (Axis){d ? 1 : s->x[0], 1, d ? 1 : s->x[0], 1, 1};
    s->y[0] = s->x[0];
    s->y[1] = s->w[0];
    conv->taps = 1;
    for (int d = 0; d < space; d++) {
        Axis *a = &conv->axis[AXES - space + d];
        *a = (Axis){s->x[d + 2], kernel[d], 0, params->strides[d], params->dilations[d]};
        if (a->image < 0 || a->kernel < 1 || a->kernel > INT32_MAX || a->image > NPY_MAX_INTP / 4)
            return refuse(s, "a length is out of range");
        npy_intp span = (a->kernel - 1) * a->dilation + 1;
        a->before = padding(params->borders[d], params->before[d], span);
        npy_intp room =
            a->image + a->before - span + padding(params->borders[d], params->after[d], span);
        if (room < 0)
            return refuse(s, "a filter is larger than the padded image");
        s->y[d + 2] = a->out = room / a->stride + 1;
        if (params->unshared && s->w[d + 1] != a->out)
            return refuse(s, "unshared filters must be as many as the places of the output");
        conv->taps *= a->kernel;
    }
    conv->groups = params->groups;
    conv->channels = kernel[-1];
    conv->filters = s->w[0] / params->groups;
    return 0;
}

static int check_gradient(const State *s, PyArrayObject *given)
{
    if (PyArray_CompareLists(s->y, PyArray_DIMS(given), s->ndim))
        return 0;
    PyObject *y = PyArray_IntTupleFromIntp(s->ndim, s->y);
    PyObject *text =
        y ? PyUnicode_FromFormat("the gradient of the result must have the shape %S", y) : NULL;
    if (text)
        refuse(s, PyUnicode_AsUTF8(text));
    Py_XDECREF(y);
    Py_XDECREF(text);
    return -1;
}

static FeatureMaps maps_of(PyArrayObject *array)
{
    npy_intp itemsize = PyArray_ITEMSIZE(array), ndim = PyArray_NDIM(array);
    FeatureMaps maps = {PyArray_BYTES(array), PyArray_STRIDE(array, 1) / itemsize};
    maps.steps[0] = PyArray_STRIDE(array, 0) / itemsize;
    for (int d = 2; d < ndim; d++)
        maps.steps[AXES - ndim + d] = PyArray_STRIDE(array, d) / itemsize;
    return maps;
}

/* Vectors lie along the last axis, which programs that convolve over time often leave at one item. */
static void drop_last_axes_of_one(Conv *conv)
{
    for (int dropped = 0; dropped < AXES - 2; dropped++) {
        const Axis last = conv->axis[AXES - 1];
        if (last.image != 1 || last.kernel != 1 || last.out != 1 || last.before)
            return;
        for (int d = AXES - 1; d > 1; d--) {
            conv->axis[d] = conv->axis[d - 1];
            conv->x.steps[d] = conv->x.steps[d - 1];
            conv->y.steps[d] = conv->y.steps[d - 1];
        }
        conv->axis[1] = (Axis){1, 1, 1, 1, 1};
    }
}

static void turn_around(Conv *conv)
{
    Conv old = *conv;
    conv->direction = FORWARD;
    conv->x = old.y;
    conv->y = old.x;
    conv->channels = old.filters;
    conv->filters = old.channels;
    conv->flip = !old.flip;
    for (int d = 0; d < AXES; d++) {
        const Axis *a = &old.axis[d];
        npy_intp before = (a->kernel - 1) * a->dilation - a->before;
        conv->axis[d] = (Axis){a->out, a->kernel, a->image, 1, a->dilation, before};
    }
}

/* Without strides, the gradient of the images is itself a convolution, of the padded gradient of
 * the result. That is the better way unless much of it would be padding. */
static int is_better_turned_around(const Conv *conv, int winograd)
{
    double waste = 1;
    for (const Axis *a = conv->axis; a < conv->axis + AXES; a++) {
        if (a->stride > 1)
            return 0;
        waste *= (double)a->image / a->out;
    }
    Conv turned = *conv;
    turn_around(&turned);
    return waste < CONV_TURNED_WASTE + CONV_TURNED_WASTE_BY_FILTERS / conv->filters ||
           (winograd && waste < WINOGRAD_TURNED_WASTE && conv_is_faster_by_tiles(&turned));
}

static void move_axis(View *view, int from, int to)
{
    for (; from < to; from++) {
        npy_intp length = view->dims[from], stride = view->strides[from];
        view->dims[from] = view->dims[from + 1];
        view->strides[from] = view->strides[from + 1];
        view->dims[from + 1] = length;
        view->strides[from + 1] = stride;
    }
}

/* Kernels read contiguous filters, with the axes that they sum over last. */
static void arrange_weights(State *s, PyArrayObject *w, const ConvParams *params)
{
    Conv *conv = &s->conv;
    View *view = &s->weights;
    view_of(w, view);
    view->dims[view->ndim] = conv->groups;
    view->strides[view->ndim++] = view->strides[0] * conv->filters;
    view->dims[0] = conv->filters;
    for (int d = 1; d < view->ndim; d++) /* brings the groups to the front */
        move_axis(view, 0, view->ndim - 1);
    if (conv->direction == FORWARD || params->unshared || s->is_narrow) {
        view->data = PyArray_IS_C_CONTIGUOUS(w) ? NULL : view->data;
    } else if (is_better_turned_around(conv, params->winograd)) {
        turn_around(conv);
        move_axis(view, 1, 2);
    } else {
        move_axis(view, 1, view->ndim - 1);
    }
}

/* The scratch starts with `copy` bytes for the filters. */
static int plan(Thunk *thunk, const ConvParams *params, State *s, npy_intp copy)
{
    Conv *conv = &s->conv;
    conv->workspace_bytes = round_up(conv->channels * conv->taps * conv->itemsize, 64);
    npy_intp rest = params->unshared ? conv->workspace_bytes * thunk->threads
                    : s->is_narrow ? conv_narrow_bytes(conv)
                                   : conv_plan(conv, thunk->threads);
    s->tiled = *conv;
    s->tiled.by_tiles = params->winograd && !params->unshared && conv_is_faster_by_tiles(conv);
    s->tiled.by_tiles &= !s->is_narrow;
    if (s->tiled.by_tiles)
        rest = larger(rest, conv_plan(&s->tiled, thunk->threads));
    char *scratch = thunk_scratch(thunk, copy + rest);
    if (!scratch)
        return -1;
    s->tiled.w = conv->w = copy ? scratch : conv->w;
    s->scratch = scratch + copy;
    return 0;
}

static int conv_prepare(Thunk *thunk)
{
    const ConvParams *params = thunk->params;
    State *s = thunk->state;
    Conv *conv = &s->conv;
    Direction direction = (Direction)params->direction;
    s->ndim = thunk->in[direction != FORWARD].layout.ndim;
    s->w_ndim = s->ndim + (s->ndim - 2) * params->unshared;
    PyArrayObject *first = thunk->in[0].array, *second = thunk->in[1].array, *out;
    if (read_shapes(thunk, params, s) < 0 || measure(params, s) < 0 ||
        (direction != FORWARD && check_gradient(s, second) < 0) ||
        !(out = thunk_allocate(thunk, 0, (npy_intp *[]){s->y, s->x, s->w}[direction])))
        return -1;
    if (!PyArray_SIZE(first) || !PyArray_SIZE(second) || !PyArray_SIZE(out))
        return 0;
    PyArrayObject *w = (PyArrayObject *[]){second, first, out}[direction];
    PyArrayObject *y = direction == FORWARD ? out : second;
    conv->direction = direction;
    conv->x = maps_of(direction == BACK_TO_IMAGES ? out : first);
    conv->y = maps_of(y);
    if (!params->unshared)
        drop_last_axes_of_one(conv);
    conv->w = PyArray_BYTES(w);
    conv->flip = params->flip;
    conv->itemsize = PyArray_ITEMSIZE(out);
    conv->kernels = conv_kernels(conv->itemsize, params->vector_bytes);
    thunk->work = (npy_intp)fmin((double)PyArray_SIZE(y) * conv->channels * conv->taps, 1e18);
    s->is_narrow = !params->unshared && conv_is_narrow(conv);
    s->weights.data = NULL;
    if (direction != BACK_TO_FILTERS)
        arrange_weights(s, w, params);
    return plan(thunk, params, s, s->weights.data ? round_up(PyArray_NBYTES(w), 64) : 0);
}

static void run_unshared(void *context, npy_intp index, int thread)
{
    const State *s = context;
    s->conv.kernels->unshared(&s->conv, index, s->scratch + thread * s->conv.workspace_bytes);
}

static int conv_execute(Thunk *thunk)
{
    const ConvParams *params = thunk->params;
    State *s = thunk->state;
    Conv *conv = &s->conv;
    PyArrayObject *out = thunk->out[0].array;
    if (!thunk->work || params->unshared)
        memset(PyArray_DATA(out), 0, PyArray_NBYTES(out));
    if (!thunk->work)
        return DONE;
    if (s->weights.data) {
        View to = s->weights;
        to.data = conv->w;
        for (npy_intp d = to.ndim - 1, stride = conv->itemsize; d >= 0; stride *= to.dims[d--])
            to.strides[d] = stride;
        transfer_views(copier(conv->itemsize), to, s->weights);
    }
    if (s->tiled.by_tiles && conv_run(&s->tiled, s->scratch, thunk->threads))
        return DONE;
    if (s->is_narrow)
        conv_run_narrow(conv, s->scratch, thunk->threads);
    else if (!params->unshared)
        conv_run(conv, s->scratch, thunk->threads);
    else if (conv->direction == BACK_TO_IMAGES)
        pool_run(run_unshared, s, conv->axis[0].out, thunk->threads);
    else
        pool_run(run_unshared, s, conv->axis[2].out * conv->axis[3].out, thunk->threads);
    return DONE;
}

static const Kind conv_kinds[] = {
    {"conv", sizeof(State), conv_prepare, conv_execute, bind_ConvParams},
    {NULL},
};
REGISTER(conv_kinds)
