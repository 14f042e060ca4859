/* The description of a convolution, and of how it is cut into tasks.
 *
 * As a rule no matrix of patches is built. A task copies a block of the images into a *padded block*, which
 * is split by phase where there is a stride. In the padded block, what one tap of the filter meets
 * at consecutive outputs lies consecutively, at a fixed offset from what the first tap meets. So
 * kernels load vectors of pixels straight from it, whatever the strides and dilations. */
#ifndef THEANO_CONV_H
#define THEANO_CONV_H

#include "core/vectors.h"
#include "tuning.h"

#define AXES 4 /* the batch, with a kernel of one, and three of space */
#define MAX_LANES 16
#define MAX_TILE_VECTORS 8
#define DOT_FILTERS 4
/* For Winograd's method: the side of a tile of outputs, the products that it takes, and how many
 * tiles the gradient of the filters sums at a time. */
#define TILE_SIDE 4
#define POINTS 36
#define TILE_RUN 32

typedef enum { FORWARD, BACK_TO_IMAGES, BACK_TO_FILTERS } Direction;

typedef struct {
    npy_intp image, kernel, out, stride, dilation, before;
    npy_intp block, blocks; /* the outputs in a block, and the number of blocks */
    /* In the padded block: tap k is in phase k % phases, and k / phases * shift items along. */
    npy_intp phases, shift, length, step, phase_step;
} Axis;

/* Steps count items. */
typedef struct {
    char *data;
    npy_intp channel_step, steps[AXES];
} FeatureMaps;

/* The outputs that one vector of the padded block yields. */
typedef struct {
    npy_intp is_run;        /* whether all lanes are outputs, and consecutive in memory */
    npy_intp to[MAX_LANES]; /* from the first output of the block; NO_OUTPUT for a spare lane */
} Lanes;
#define NO_OUTPUT NPY_MIN_INTP

/* The same for Winograd's method, where each lane is a tile. A spare one has no height. */
typedef struct {
    npy_intp source[MAX_LANES], to[MAX_LANES];
    int8_t height[MAX_LANES], width[MAX_LANES];
    int are_whole; /* and have contiguous rows */
} Tiles;

/* What a thread keeps from task to task. */
typedef struct {
    npy_intp start[AXES], count[AXES], vectors, tile_count;
    npy_intp *sources; /* of the vectors, in the padded block */
    Lanes *lanes;
    Tiles *tiles;
    char *masks, *padded, *panel;
    int is_spoiled; /* by a result of Winograd's method that is not finite */
} Workspace;

typedef struct Kernels Kernels;

/* The images x, correlated with the filters w, give y. Channels and filters count for one group. */
typedef struct {
    const Kernels *kernels;
    Direction direction;
    Axis axis[AXES];
    FeatureMaps x, y;
    char *w;
    npy_intp itemsize, groups, channels, filters, taps;
    int flip, by_tiles;
    /* Tasks are a group, by a share of the blocks, by a part of the channels or filters. */
    npy_intp blocks, shares, parts, part;
    npy_intp plane;    /* the items of the padded block for each channel */
    npy_intp *offsets; /* in the padded block, of each channel and tap */
    char *sums;        /* the gradient of the filters from each share but the first */
    char *points;      /* the filters, transformed for Winograd's method */
    char *workspaces;
    npy_intp workspace_bytes, most_vectors, padded_bytes, panel_bytes;
} Conv;

/* Some of the channels, or of the filters, of one group. */
typedef struct {
    npy_intp group, share, first, count;
    int is_first, is_last; /* whether the block is, in its share */
} Part;

typedef void Kernel(const Conv *, Workspace *, Part);

struct Kernels {
    int lanes, strip; /* the items of a vector, and of a row of a tile of sums */
    Kernel *direct[3]; /* by Direction, for the block that is in the workspace */
    void (*unshared)(const Conv *, npy_intp index, char *patch);
    Kernel *by_tiles[3]; /* Winograd's method, if there is any */
    Task transform_filters;
};

/* Returns the best kernels for this processor whose vectors are no wider than `vector_bytes`. */
const Kernels *conv_kernels(npy_intp itemsize, npy_intp vector_bytes);

/* tasks.c. Planning returns the bytes of scratch to run with. A run
 * by tiles returns 0 if it met a number that is not finite, which spoils whole tiles. */
int conv_is_faster_by_tiles(const Conv *conv);
npy_intp conv_plan(Conv *conv, int threads);
int conv_run(Conv *conv, char *scratch, int threads);

/* patches.c. The filters must be contiguous. */
int conv_is_narrow(const Conv *conv);
npy_intp conv_narrow_bytes(const Conv *conv);
void conv_run_narrow(const Conv *conv, char *scratch, int threads);

/* pointwise.c */
int conv_is_pointwise(const Conv *conv);
void conv_run_pointwise(Conv *conv, int threads);

static inline npy_intp weight_bytes(const Conv *conv)
{
    return conv->groups * conv->filters * conv->channels * conv->taps * conv->itemsize;
}

/* For Winograd's method: the filters that share a pass over the transformed pixels. */
static inline npy_intp filters_together(const Conv *conv)
{
    npy_intp bands = ceil_div(conv->channels, WINOGRAD_CHANNELS_PER_BAND);
    return TILE_ROWS * smaller(bands, WINOGRAD_MOST_BANDS);
}

/* Returns the gradient of the filters from the share of `part`. */
static inline char *sums_of(const Conv *conv, Part part)
{
    return part.share ? conv->sums + (part.share - 1) * weight_bytes(conv) : conv->w;
}

static inline npy_intp block_offset(const FeatureMaps *maps, const Workspace *ws, npy_intp channel)
{
    return channel * maps->channel_step + offset_at(ws->start, maps->steps, AXES);
}

#endif
