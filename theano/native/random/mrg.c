/* Uniform samples from MRG31k3p (L'Ecuyer and Touzin, 2000). Sample i comes from stream i modulo
 * the number of streams, so neighbouring streams fill the lanes of a vector. */
#include "core/vectors.h"
#include "tuning.h"

#define M1 2147483647u
#define M2 2147462579u
#define WORDS 6   /* in a stream's state: three for each component, the newest first */

/* Brings x, which is below twice the modulus, below the modulus. */
ALWAYS_INLINE uint32_t reduced(uint32_t x, uint32_t modulus)
{
    return x - modulus < x ? x - modulus : x;
}

/* x * 2^bits modulo 2^31 - 1. */
ALWAYS_INLINE uint32_t rotated(uint32_t x, int bits) { return (x << bits & M1) | x >> (31 - bits); }

/* One step of n streams. Each component's new word takes the place of its oldest. */
ALWAYS_INLINE void step(const uint32_t *restrict middle1, uint32_t *restrict oldest1,
                  const uint32_t *restrict newest2, uint32_t *restrict oldest2,
                  void *restrict out, int is_double, npy_intp n)
{
    IN_LANES(8) for (npy_intp i = 0; i < n; i++) {
        uint32_t x = reduced(rotated(middle1[i], 22) + rotated(oldest1[i], 7), M1);
        oldest1[i] = x = reduced(x + oldest1[i], M1);
        uint32_t y = reduced(newest2[i] + oldest2[i], M2);
        y = reduced((y << 15 & M1) + (y >> 16) * (M1 + 1 - M2), M2);
        oldest2[i] = y = reduced(y + oldest2[i], M2);
        int32_t z = (int32_t)(x - y);
        z += z <= 0 ? M1 : 0;
        /* The float factor lies just below 2^-31, so that no sample rounds up to 1. */
        if (is_double)
            ((double *)out)[i] = z * 0x1p-31;
        else
            ((float *)out)[i] = (float)z * 0x1.fffffep-32f;
    }
}

typedef struct {
    const uint32_t *from;
    uint32_t *to;
    char *out;
    npy_intp streams, rounds, itemsize;
    npy_intp longer; /* the first so many streams give one sample more than `rounds` */
} Draw;

/* Draws `rounds` samples from each of n streams. The states are transposed in two passes, since
 * compilers vectorise strides of two and three, but not of six. */
ALWAYS_INLINE void draw_block(const Draw *draw, npy_intp first, npy_intp n, npy_intp rounds)
{
    _Alignas(64) uint32_t pairs[3][2 * MRG_STREAMS_AT_ONCE], one[3][MRG_STREAMS_AT_ONCE],
        two[3][MRG_STREAMS_AT_ONCE];
    const uint32_t *from = draw->from + first * WORDS;
    uint32_t *to = draw->to + first * WORDS;
    for (npy_intp i = 0; i < 2 * n; i++)
        for (int k = 0; k < 3; k++)
            pairs[k][i] = from[3 * i + k];
    for (int k = 0; k < 3; k++)
        for (npy_intp i = 0; i < n; i++)
            one[k][i] = pairs[k][2 * i], two[k][i] = pairs[k][2 * i + 1];
    int age[3] = {0, 1, 2}; /* the rows that hold the newest, the middle and the oldest words */
    for (npy_intp round = 0; round < rounds; round++) {
        char *out = draw->out + (round * draw->streams + first) * draw->itemsize;
        int oldest = age[2];
        if (draw->itemsize == sizeof(double))
            step(one[age[1]], one[oldest], two[age[0]], two[oldest], out, 1, n);
        else
            step(one[age[1]], one[oldest], two[age[0]], two[oldest], out, 0, n);
        age[2] = age[1], age[1] = age[0], age[0] = oldest;
    }
    for (int k = 0; k < 3; k++)
        for (npy_intp i = 0; i < n; i++)
            pairs[k][2 * i] = one[age[k]][i], pairs[k][2 * i + 1] = two[age[k]][i];
    for (npy_intp i = 0; i < 2 * n; i++)
        for (int k = 0; k < 3; k++)
            to[3 * i + k] = pairs[k][i];
}

/* The blocks of the longer streams come first, so that all streams of a block step alike. */
ALWAYS_INLINE void draw_task(const Draw *draw, npy_intp index)
{
    npy_intp later = index - ceil_div(draw->longer, MRG_STREAMS_AT_ONCE);
    npy_intp first =
        later < 0 ? index * MRG_STREAMS_AT_ONCE : draw->longer + later * MRG_STREAMS_AT_ONCE;
    npy_intp end = later < 0 ? draw->longer : draw->streams;
    draw_block(draw, first, smaller(MRG_STREAMS_AT_ONCE, end - first), draw->rounds + (later < 0));
}

#define TASK(name, attributes)                                                                    \
    attributes static void name(void *draw, npy_intp index, int thread) { draw_task(draw, index); }

TASK(portable_task, )
#ifdef __x86_64__
TASK(avx2_task, TARGET_32)
#endif

static Task best_task(void)
{
#ifdef __x86_64__
    if (processor.vector_bytes >= 32)
        return avx2_task;
#endif
    return portable_task;
}

enum { STATE, SIZE };        /* the inputs */
enum { NEXT_STATE, SAMPLE }; /* the outputs */

static int mrg_prepare(Thunk *thunk)
{
    PyArrayObject *state = thunk->in[STATE].array, *size = thunk->in[SIZE].array;
    const Layout *layout = &thunk->out[SAMPLE].layout;
    npy_intp dims[MAX_DIMS];
    if (PyArray_DIM(state, 0) < 1 || PyArray_DIM(state, 1) != WORDS) {
        PyErr_Format(PyExc_ValueError,
                     "the state must have at least one row, of 6 numbers; its shape is (%zd, %zd)",
                     PyArray_DIM(state, 0), PyArray_DIM(state, 1));
        return -1;
    }
    if (PyArray_SIZE(size) != layout->ndim) {
        PyErr_Format(PyExc_ValueError, "the size %S does not fit a draw of %d dimensions", size,
                     layout->ndim);
        return -1;
    }
    for (int d = 0; d < layout->ndim; d++) {
        dims[d] = read_integer(size, d);
        if (dims[d] < 0 || (layout->broadcast >> d & 1 && dims[d] != 1)) {
            PyErr_Format(PyExc_ValueError, "axis %d of this draw cannot have the length %zd", d,
                         dims[d]);
            return -1;
        }
    }
    if (!thunk_allocate(thunk, SAMPLE, dims) ||
        !thunk_allocate(thunk, NEXT_STATE, PyArray_DIMS(state)))
        return -1;
    thunk->work = PyArray_SIZE(thunk->out[SAMPLE].array);
    return 0;
}

static int mrg_execute(Thunk *thunk)
{
    PyArrayObject *state = thunk->in[STATE].array, *next = thunk->out[NEXT_STATE].array;
    PyArrayObject *sample = thunk->out[SAMPLE].array;
    npy_intp count = thunk->work, streams = PyArray_DIM(state, 0);
    if (state != next && (count < streams || !PyArray_IS_C_CONTIGUOUS(state))) {
        copy_array(next, state);
        state = next;
    }
    Draw draw = {PyArray_DATA(state), PyArray_DATA(next), PyArray_DATA(sample), streams,
                 count / streams, PyArray_ITEMSIZE(sample), count % streams};
    npy_intp blocks = ceil_div(draw.longer, MRG_STREAMS_AT_ONCE);
    if (draw.rounds)
        blocks += ceil_div(streams - draw.longer, MRG_STREAMS_AT_ONCE);
    /* A sample takes several times as long as an item of a simple loop. */
    pool_run(best_task(), &draw, blocks, count >= thunk->parallel_size / 8 ? thunk->threads : 1);
    return DONE;
}

static const Kind mrg_kinds[] = {{"mrg_uniform", 1, mrg_prepare, mrg_execute}, {NULL}};
REGISTER(mrg_kinds)
