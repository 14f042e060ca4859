/* Small images, or filters nearly as wide as them, leave rows of outputs that suit no vector. The
 * convolution is then one product of matrices: of the filters, and of a row of pixels for each
 * output. Those patches are gathered for some images at a time. */
#include "conv.h"
#include "core/fused.h"
#include "products/product.h"
#include "tuning.h"

int conv_is_narrow(const Conv *conv)
{
    const Axis *a = &conv->axis[AXES - 1];
    npy_intp length = a->out + (a->kernel - 1) * a->dilation / a->stride;
    npy_intp taken = smaller(length, round_up(a->out, conv->kernels->lanes));
    if (conv->groups > 1 || !has_panel_gemm() || conv->filters < NARROW_FEWEST_FILTERS ||
        conv->channels * conv->taps < NARROW_FEWEST_TERMS)
        return 0;
    const npy_intp outputs = conv->axis[1].out * conv->axis[2].out * a->out;
    double used = (double)a->out / taken;
    double bytes = (double)outputs * conv->channels * conv->taps * conv->itemsize;
    if (conv->taps == 1 && outputs < NARROW_FEW_PIXELS)
        return 1;
    Conv forward = *conv;
    forward.direction = FORWARD;
    if (conv_is_faster_by_tiles(&forward) || conv->taps == 1 || 2 * bytes > NARROW_PATCH_BYTES)
        return used < NARROW_LANES_USED;
    if (a->out % conv->kernels->lanes)
        used *= a->stride > 1 ? NARROW_RAGGED_STRIDED : NARROW_RAGGED;
    return used < fmax(NARROW_LANES_USED, conv->filters / (conv->filters + NARROW_GATHER_FILTERS));
}

static npy_intp padded_length(const Axis *a)
{
    return larger(a->before + a->image, (a->out - 1) * a->stride + (a->kernel - 1) * a->dilation + 1);
}

/* Some images, and the items that one of them has in each array of the scratch. */
typedef struct {
    const Conv *conv;
    npy_intp first, count, outputs, terms, pixels; /* `pixels` is 0 if there is no padding */
    char *patches, *results, *padded;
    npy_intp *offsets; /* in bytes, of each term of a window, or NULL if its rows are long */
} Batch;

static Batch first_batch(const Conv *conv, char *scratch)
{
    Batch b = {conv, .outputs = 1, .terms = conv->channels * conv->taps, .pixels = conv->channels};
    int is_padded = 0;
    for (const Axis *a = conv->axis + 1; a < conv->axis + AXES; a++) {
        b.outputs *= a->out;
        b.pixels *= padded_length(a);
        is_padded |= padded_length(a) > a->image;
    }
    b.pixels *= is_padded;
    npy_intp images = conv->axis[0].out;
    npy_intp most = larger(NARROW_PATCH_BYTES / (b.outputs * b.terms * conv->itemsize),
                           ceil_div(NARROW_FEWEST_OUTPUTS, b.outputs));
    b.count = ceil_div(images, ceil_div(images, most));
    b.offsets = (npy_intp *)scratch;
    b.patches = scratch + round_up(b.terms * sizeof *b.offsets, CACHE_LINE);
    b.results = b.patches + round_up(b.count * b.outputs * b.terms * conv->itemsize, CACHE_LINE);
    b.padded = b.results + round_up(b.count * b.outputs * conv->filters * conv->itemsize, CACHE_LINE);
    return b;
}

npy_intp conv_narrow_bytes(const Conv *conv)
{
    Batch b = first_batch(conv, NULL);
    return (npy_intp)b.padded + b.count * b.pixels * conv->itemsize;
}

static View contiguous_like(View view, char *data, npy_intp stride)
{
    view.data = data;
    for (int d = view.ndim - 1; d >= 0; stride *= view.dims[d--])
        view.strides[d] = stride;
    return view;
}

/* Returns one image of `maps`, with this many channels, and the lengths of the outputs or else of
 * the images. */
static View image_of(const Conv *conv, const FeatureMaps *maps, npy_intp image, int is_output)
{
    npy_intp size = conv->itemsize;
    View view = {maps->data + image * maps->steps[0] * size, AXES,
                 {is_output ? conv->filters : conv->channels}, {maps->channel_step * size}};
    for (int d = 1; d < AXES; d++) {
        view.dims[d] = is_output ? conv->axis[d].out : conv->axis[d].image;
        view.strides[d] = maps->steps[d] * size;
    }
    return view;
}

/* Returns what each tap meets in each channel of `image`, for each output. */
static View windows_of(const Conv *conv, const View *image)
{
    View view = {image->data, 2 * AXES - 1};
    view.dims[AXES - 1] = conv->channels;
    view.strides[AXES - 1] = image->strides[0];
    for (int d = 1; d < AXES; d++) {
        const Axis *a = &conv->axis[d];
        npy_intp gap = image->strides[d] * a->dilation;
        view.dims[d - 1] = a->out;
        view.strides[d - 1] = image->strides[d] * a->stride;
        view.dims[AXES - 1 + d] = a->kernel;
        view.strides[AXES - 1 + d] = conv->flip ? -gap : gap;
        view.data += conv->flip * (a->kernel - 1) * gap;
    }
    return view;
}

/* Returns the image that windows are taken from: a copy, if there is padding. */
static View whole_image(const Batch *b, npy_intp k)
{
    const Conv *conv = b->conv;
    View whole = image_of(conv, &conv->x, b->first + k, 0);
    for (int d = 1; b->pixels && d < AXES; d++)
        whole.dims[d] = padded_length(&conv->axis[d]);
    char *copy = b->padded + k * b->pixels * conv->itemsize;
    return b->pixels ? contiguous_like(whole, copy, conv->itemsize) : whole;
}

static void list_offsets(Batch *b)
{
    View whole = whole_image(b, 0), windows = windows_of(b->conv, &whole);
    npy_intp at[AXES] = {0}, *next = b->offsets;
    if (windows.dims[windows.ndim - 1] >= NARROW_LONG_ROW)
        b->offsets = NULL;
    else
        do
            *next++ = offset_at(at, windows.strides + AXES - 1, AXES);
        while (next_index(at, windows.dims + AXES - 1, AXES) >= 0);
}

/* Copies the windows to the patches, or adds the patches to the windows, by the list of offsets.
 * Each `run` of terms lies `step` items apart; with both constant, it moves as a vector. */
#define MOVE_ITEMS(REAL)                                                                            \
    ALWAYS_INLINE void move_##REAL##_runs(const Batch *b, const View *windows, REAL *patch,         \
                                          const int run, const int step)                            \
    {                                                                                               \
        const npy_intp *offsets = b->offsets, terms = b->terms;                                     \
        const int is_back = b->conv->direction == BACK_TO_IMAGES;                                   \
        npy_intp at[AXES - 1] = {0};                                                                \
        do {                                                                                        \
            char *window = windows->data + offset_at(at, windows->strides, AXES - 1);               \
            REAL items[LONGEST_RUN];                                                                \
            if (is_back)                                                                            \
                _Pragma("GCC unroll 2") for (npy_intp t = 0; t < terms; t += run) {                 \
                    REAL *pixels = (REAL *)(window + offsets[t]);                                   \
                    EACH_OF_RUN items[i] = pixels[i * step] + patch[t + i];                         \
                    EACH_OF_RUN pixels[i * step] = items[i];                                        \
                }                                                                                   \
            else                                                                                    \
                _Pragma("GCC unroll 2") for (npy_intp t = 0; t < terms; t += run) {                 \
                    const REAL *pixels = (REAL *)(window + offsets[t]);                             \
                    EACH_OF_RUN items[i] = pixels[i * step];                                        \
                    EACH_OF_RUN patch[t + i] = items[i];                                            \
                }                                                                                   \
            patch += terms;                                                                         \
        } while (next_index(at, windows->dims, AXES - 1) >= 0);                                     \
    }                                                                                               \
    static void move_##REAL##s(const Batch *b, const View *windows, REAL *patch)                    \
    {                                                                                               \
        npy_intp run = windows->dims[windows->ndim - 1], gap = windows->strides[windows->ndim - 1]; \
        MOVE_RUNS(REAL, 2) MOVE_RUNS(REAL, 3) MOVE_RUNS(REAL, 4) MOVE_RUNS(REAL, 5)                 \
        MOVE_RUNS(REAL, LONGEST_RUN)                                                                \
        move_##REAL##_runs(b, windows, patch, 1, 1);                                                \
    }
#define MOVE_RUNS(REAL, n)                                                                          \
    if (run == n && gap == sizeof(REAL))                                                            \
        move_##REAL##_runs(b, windows, patch, n, 1);                                                \
    else if (run == n && -gap == sizeof(REAL))                                                      \
        move_##REAL##_runs(b, windows, patch, n, -1);                                               \
    else
#define LONGEST_RUN 7
#define EACH_OF_RUN _Pragma("GCC unroll 8") for (int i = 0; i < run; i++)
MOVE_ITEMS(float)
MOVE_ITEMS(double)

static void move_windows(const Batch *b, View windows, char *data)
{
    npy_intp size = b->conv->itemsize;
    View patches = contiguous_like(windows, data, size);
    if (b->offsets && size == 4)
        move_floats(b, &windows, (float *)data);
    else if (b->offsets)
        move_doubles(b, &windows, (double *)data);
    else if (b->conv->direction == BACK_TO_IMAGES)
        transfer_views(adder(size == 4 ? NPY_FLOAT32 : NPY_FLOAT64), windows, patches);
    else
        transfer_views(copier(size), patches, windows);
}

static void move_patches(void *context, npy_intp k, int thread)
{
    const Batch *b = context;
    const Conv *conv = b->conv;
    npy_intp size = conv->itemsize;
    View image = image_of(conv, &conv->x, b->first + k, 0), whole = whole_image(b, k), inside = whole;
    int is_back = conv->direction == BACK_TO_IMAGES;
    if (b->pixels) {
        for (int d = 1; d < AXES; d++) {
            inside.dims[d] = image.dims[d];
            inside.data += conv->axis[d].before * inside.strides[d];
        }
    }
    if (b->pixels || is_back)
        memset(whole.data, 0, view_size(&whole) * size);
    if (b->pixels && !is_back)
        transfer_views(copier(size), inside, image);
    move_windows(b, windows_of(conv, &whole), b->patches + k * b->outputs * b->terms * size);
    if (b->pixels && is_back)
        transfer_views(copier(size), image, inside);
}

/* The results have a row for each filter, in which the outputs of the images follow each other. */
static void move_results(void *context, npy_intp k, int thread)
{
    const Batch *b = context;
    npy_intp size = b->conv->itemsize;
    View y = image_of(b->conv, &b->conv->y, b->first + k, 1);
    View results = contiguous_like(y, b->results + k * b->outputs * size, size);
    results.strides[0] *= b->count;
    if (b->conv->direction == FORWARD)
        transfer_views(copier(size), y, results);
    else
        transfer_views(copier(size), results, y);
}

static void multiply(const Batch *b, int threads)
{
    const Conv *conv = b->conv;
    const void *zero = real_factor(conv->itemsize, 0), *one = real_factor(conv->itemsize, 1);
    npy_intp rows = b->count * b->outputs, filters = conv->filters, terms = b->terms;
    Matrix w = {conv->w, terms, 1}, x = {b->patches, terms, 1}, y = {b->results, rows, 1};
    Product p = conv->direction == FORWARD
                    ? (Product){.m = filters, .n = rows, .k = terms, .a = w, .b = {x.data, 1, terms}, .c = y}
                : conv->direction == BACK_TO_IMAGES
                    ? (Product){.m = rows, .n = terms, .k = filters, .a = {y.data, 1, rows}, .b = w, .c = x}
                    : (Product){.m = filters, .n = terms, .k = rows, .a = y, .b = x, .c = w};
    p.itemsize = conv->itemsize;
    p.alpha = p.one = one;
    p.beta = conv->direction == BACK_TO_FILTERS && b->first ? one : zero;
    panel_gemm(&p, threads);
}

void conv_run_narrow(const Conv *conv, char *scratch, int threads)
{
    Direction direction = conv->direction;
    Batch b = first_batch(conv, scratch);
    for (list_offsets(&b); b.first < conv->axis[0].out; b.first += b.count) {
        b.count = smaller(b.count, conv->axis[0].out - b.first);
        npy_intp items = b.count * b.outputs * b.terms;
        int movers = (int)smaller(threads, 1 + items / ITEMS_PER_THREAD);
        if (direction != BACK_TO_IMAGES)
            pool_run(move_patches, &b, b.count, movers);
        if (direction != FORWARD)
            pool_run(move_results, &b, b.count, movers);
        multiply(&b, (int)smaller(threads, 1 + items * conv->filters / PARALLEL_GEMM));
        if (direction != BACK_TO_FILTERS)
            pool_run(direction == FORWARD ? move_results : move_patches, &b, b.count, movers);
    }
}
