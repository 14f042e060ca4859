/* The description of a convolution, and of how it is cut into tasks.
 *
 * No matrix of patches is built. A task copies a block of the images into a *canvas*, with the
 * padding, and split by phase where there is a stride. In the canvas, what one tap of the filter
 * meets at consecutive outputs lies consecutively, at a fixed offset from what the first tap meets.
 * So kernels load vectors of pixels straight from it, whatever the strides and dilations. */
#ifndef THEANO_CONV_H
#define THEANO_CONV_H

#include "runtime.h"

#define AXES 4 /* the batch, with a kernel of one, and three of space */
#define MAX_LANES 16
#define MAX_TILE_VECTORS 8

typedef enum { FORWARD, BACK_TO_IMAGES, BACK_TO_FILTERS } Direction;

typedef struct {
    npy_intp image, kernel, out, stride, dilation, before;
    npy_intp block, blocks; /* the outputs in a block, and the number of blocks */
    /* In the canvas: tap k is in phase k % phases, and k / phases * shift items along. */
    npy_intp phases, shift, length, step, phase_step;
} Axis;

/* Steps count items. */
typedef struct {
    char *data;
    npy_intp channel_step, steps[AXES];
} Maps;

/* The outputs that one vector of the canvas yields. */
typedef struct {
    npy_intp source;        /* in the canvas */
    npy_intp is_run;        /* whether all lanes are outputs, and consecutive in memory */
    npy_intp to[MAX_LANES]; /* from the first output of the block; NO_OUTPUT for a spare lane */
} Lanes;
#define NO_OUTPUT NPY_MIN_INTP

/* What a thread keeps from task to task. */
typedef struct {
    npy_intp start[AXES], count[AXES], vectors;
    Lanes *lanes;
    char *masks, *canvas, *panel;
} Desk;

typedef struct Kernels Kernels;

/* The images x, correlated with the filters w, give y. Channels and filters count for one group. */
typedef struct {
    const Kernels *kernels;
    Direction direction;
    Axis axis[AXES];
    Maps x, y;
    char *w;
    npy_intp itemsize, groups, channels, filters, taps;
    int flip;
    /* Tasks are a group, by a share of the blocks, by a part of the channels or filters. */
    npy_intp blocks, shares, parts, part;
    npy_intp plane;    /* the items of the canvas for each channel */
    npy_intp *offsets; /* in the canvas, of each channel and tap */
    char *sums;        /* the gradient of the filters from each share but the first */
    char *desks;
    npy_intp desk_bytes, most_vectors, canvas_bytes, panel_bytes;
} Conv;

/* Some of the channels, or of the filters, of one group. */
typedef struct {
    npy_intp group, share, first, count;
} Part;

typedef void Kernel(const Conv *, const Desk *, Part);

struct Kernels {
    int lanes;
    Kernel *direct[3]; /* by Direction, for the block that is on the desk */
    void (*unshared)(const Conv *, npy_intp index, char *patch);
};

/* Returns the best kernels for this processor whose vectors are no wider than `vector_bytes`. */
const Kernels *conv_kernels(npy_intp itemsize, npy_intp vector_bytes);

/* conv_tasks.c. Planning goes by shapes alone, and returns the bytes of scratch to run with. */
npy_intp conv_plan(Conv *conv, int threads);
void conv_run(Conv *conv, char *scratch, int threads);

static inline npy_intp block_offset(const Maps *maps, const Desk *desk, npy_intp channel)
{
    return channel * maps->channel_step + offset_at(desk->start, maps->steps, AXES);
}

#endif
