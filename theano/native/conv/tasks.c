/* Cuts a convolution into tasks, and runs them. The order of each sum follows from the shapes. */
#include "conv.h"
#include "tuning.h"

static npy_intp common_divisor(npy_intp a, npy_intp b) { return b ? common_divisor(b, a % b) : a; }

/* Cuts the outputs into blocks of about `size`, taking whole axes from the last. */
static void cut_blocks(Conv *conv, npy_intp size)
{
    conv->blocks = 1;
    for (int d = AXES - 1; d >= 0; d--) {
        Axis *a = &conv->axis[d];
        /* Blocks of one image would add to the same pixels. */
        int is_whole = d && conv->direction == BACK_TO_IMAGES;
        a->blocks = is_whole ? 1 : larger(1, (a->out + size / 2) / size);
        a->block = ceil_div(a->out, a->blocks);
        if (conv->by_tiles && d >= 2)
            a->block = round_up(a->block, TILE_SIDE);
        else if (d == AXES - 1 && a->blocks > 1)
            a->block = round_up(a->block, conv->kernels->lanes);
        a->blocks = ceil_div(a->out, a->block);
        conv->blocks *= a->blocks;
        size = larger(1, size / a->block);
    }
}

static void lay_out_padded_block(Conv *conv)
{
    npy_intp size = 1, lanes = conv->kernels->lanes;
    for (int d = AXES - 1; d >= 0; d--) {
        Axis *a = &conv->axis[d];
        npy_intp common = common_divisor(a->stride, a->dilation);
        a->shift = a->dilation / common;
        /* Taps that are further apart than the block is long have no pixels to share. */
        a->phases = a->shift > a->block ? a->kernel : smaller(a->kernel, a->stride / common);
        a->length = a->block + (a->kernel - 1) / a->phases * a->shift;
        a->step = size;
        size *= a->length;
    }
    const Axis *axis = conv->axis;
    npy_intp rows = axis[0].block * axis[1].block * axis[2].block;
    conv->most_vectors =
        MAX_TILE_VECTORS + (conv->by_tiles ? rows * axis[3].block / (TILE_SIDE * TILE_SIDE * lanes)
                                           : rows * ceil_div(axis[3].block, lanes));
    for (int d = AXES - 1; d >= 0; d--) {
        conv->axis[d].phase_step = size;
        size *= conv->axis[d].phases;
    }
    /* An odd number of cache lines, so that the channels do not compete for a few sets. */
    conv->plane = (ceil_div((size + lanes) * conv->itemsize, 64) | 1) * 64 / conv->itemsize;
}

static void cut_parts(Conv *conv, npy_intp length, npy_intp parts, npy_intp multiple)
{
    conv->part = smaller(length, round_up(ceil_div(length, larger(parts, 1)), multiple));
    conv->parts = ceil_div(length, conv->part);
}

static npy_intp padded_channels(const Conv *conv)
{
    return conv->direction == FORWARD ? conv->channels : conv->part;
}

static void cut_tasks(Conv *conv)
{
    npy_intp outputs = 1, pixel_bytes = conv->itemsize, lanes = conv->kernels->lanes;
    for (const Axis *a = conv->axis; a < conv->axis + AXES; a++) {
        outputs *= a->out;
        pixel_bytes *= smaller(a->stride, a->kernel);
    }
    double work = (double)outputs * weight_bytes(conv) / conv->itemsize;
    npy_intp tasks =
        ceil_div((npy_intp)fmin(1 + work / CONV_LEAST_TASK_WORK, CONV_WANTED_TASKS), conv->groups);
    npy_intp most_parts = conv->channels * conv->taps / CONV_FEWEST_PART_ROWS;
    npy_intp fewest_parts = ceil_div(conv->channels, CONV_MOST_PART_CHANNELS);
    cut_parts(conv, conv->channels, fewest_parts, 1);
    npy_intp size = smaller(CONV_PADDED_BYTES / pixel_bytes / padded_channels(conv),
                            CONV_MOST_BLOCK_VECTORS * lanes);
    /* The gradient of the filters ends each block with sums across lanes, so it wants long ones. */
    if (conv->direction != BACK_TO_FILTERS)
        size = smaller(size, outputs / tasks);
    cut_blocks(conv, larger(size, CONV_FEWEST_BLOCK_VECTORS * lanes));
    conv->shares = conv->blocks;
    if (conv->direction == BACK_TO_FILTERS)
        conv->shares =
            smaller(smaller(conv->blocks, tasks), 1 + CONV_SUMS_BYTES / weight_bytes(conv));
    npy_intp parts = tasks / conv->shares;
    if (conv->direction == FORWARD)
        cut_parts(conv, conv->filters, smaller(parts, conv->filters / CONV_FEWEST_PART_FILTERS),
                  TILE_ROWS);
    else
        cut_parts(conv, conv->channels, larger(smaller(parts, most_parts), fewest_parts), 1);
}

static npy_intp tiles_of_image(const Conv *conv)
{
    return ceil_div(conv->axis[2].out, TILE_SIDE) * ceil_div(conv->axis[3].out, TILE_SIDE);
}

static npy_intp point_bytes(const Conv *conv)
{
    return conv->groups * round_up(conv->filters, TILE_ROWS) * POINTS *
           round_up(conv->channels, conv->kernels->lanes) * conv->itemsize;
}

/* Costs are in multiplications of the direct method. */
static double cost_of_tile(npy_intp channels, npy_intp filters)
{
    return WINOGRAD_PRODUCT_COST * POINTS * channels * round_up(filters, TILE_ROWS) +
           WINOGRAD_TILE_COST * (channels + filters);
}

int conv_is_faster_by_tiles(const Conv *conv)
{
    const Axis *axis = conv->axis;
    int fits = conv->kernels->by_tiles[conv->direction] && conv->taps == 9 &&
               point_bytes(conv) <= WINOGRAD_MOST_BYTES;
    for (int d = 2; d < AXES; d++)
        fits = fits && axis[d].kernel == 3 && axis[d].stride == 1 && axis[d].dilation == 1;
    int is_forward = conv->direction == FORWARD;
    double images = (double)axis[0].out * axis[1].out;
    double pairs = (double)conv->channels * conv->filters;
    double spare = (is_forward ? conv->kernels->lanes : conv->kernels->strip) / 2;
    npy_intp channels = round_up(conv->channels, is_forward ? 1 : conv->kernels->strip);
    double cost = (images * tiles_of_image(conv) + spare) * cost_of_tile(channels, conv->filters) +
                  WINOGRAD_FILTER_COST * pairs;
    return fits && cost < WINOGRAD_MOST_COST * images * axis[2].out * axis[3].out * 9 * pairs;
}

/* Cuts a forward convolution into blocks of about so many `tiles`, and `parts`. Returns the cost
 * for the thread that ends last. */
static double cut_forward(Conv *conv, npy_intp tiles, npy_intp parts, int threads)
{
    cut_blocks(conv, tiles * TILE_SIDE * TILE_SIDE);
    cut_parts(conv, conv->filters, parts, TILE_ROWS);
    const Axis *axis = conv->axis;
    tiles = axis[0].block * axis[1].block * axis[2].block * axis[3].block / (TILE_SIDE * TILE_SIDE);
    npy_intp strips = ceil_div(tiles, conv->kernels->strip);
    double task = round_up(tiles, conv->kernels->lanes) * cost_of_tile(conv->channels, conv->part) +
                  strips * WINOGRAD_STRIP_COST * conv->channels * conv->part;
    return task * (ceil_div(conv->groups * conv->blocks * conv->parts, threads) + WINOGRAD_LATE_TASKS);
}

/* No cut changes the order of a sum here, so this one alone may suit the number of threads. */
static void cut_forward_by_tiles(Conv *conv, int threads)
{
    const npy_intp lanes = conv->kernels->lanes;
    npy_intp all = tiles_of_image(conv) * conv->axis[0].out * conv->axis[1].out;
    npy_intp most = smaller(round_up(all, lanes), WINOGRAD_BLOCK_STRIPS * conv->kernels->strip);
    npy_intp fewest = larger(1, point_bytes(conv) / conv->groups / WINOGRAD_PART_BYTES);
    npy_intp best_tiles = most, best_parts = fewest;
    double least = INFINITY, cost;
    for (npy_intp parts = fewest; parts < 2 * fewest * threads; parts *= 2)
        for (npy_intp tiles = most; tiles > 0; tiles -= lanes)
            if ((cost = cut_forward(conv, tiles, parts, threads)) < least)
                least = cost, best_tiles = tiles, best_parts = parts;
    cut_forward(conv, best_tiles, best_parts, threads);
    conv->shares = conv->blocks;
}

static void cut_back_by_tiles(Conv *conv)
{
    npy_intp strip = conv->kernels->strip, tiles = tiles_of_image(conv);
    npy_intp strips = tiles % strip ? WINOGRAD_BLOCK_STRIPS : WINOGRAD_BLOCK_STRIPS / 2;
    npy_intp tasks = ceil_div(CONV_WANTED_TASKS / 2, conv->groups);
    tiles *= conv->axis[0].out * conv->axis[1].out;
    strips = smaller(strips, larger(tiles / strip / tasks, 2));
    cut_blocks(conv, strips * strip * TILE_SIDE * TILE_SIDE);
    cut_parts(conv, conv->channels, ceil_div(conv->channels, WINOGRAD_PART_CHANNELS), strip);
    conv->shares = smaller(conv->blocks, ceil_div(tasks, conv->parts));
}

static npy_intp panel_items(const Conv *conv)
{
    npy_intp lanes = conv->kernels->lanes, strip = conv->kernels->strip;
    if (conv->direction == BACK_TO_IMAGES)
        return conv->filters * strip;
    if (!conv->by_tiles)
        return conv->direction == FORWARD ? 0 : conv->most_vectors * DOT_FILTERS * lanes;
    if (conv->direction == FORWARD)
        return POINTS * ((filters_together(conv) + conv->channels) * strip + 2 * MAX_LANES);
    npy_intp rows = TILE_RUN + round_up(conv->filters, TILE_ROWS);
    return POINTS *
           (TILE_ROWS * TILE_RUN + ceil_div(conv->part, strip) * (rows * strip + MAX_LANES));
}

static npy_intp take(npy_intp *total, npy_intp bytes)
{
    *total += round_up(bytes, 64);
    return *total - round_up(bytes, 64);
}

/* Returns the size of a workspace, and sets up the one at `ws`, if there is one. */
static npy_intp lay_out_workspace(const Conv *conv, Workspace *ws)
{
    npy_intp total = round_up(sizeof(Workspace), 64),
             vector = conv->kernels->lanes * conv->itemsize;
    npy_intp lanes = take(&total, conv->most_vectors * larger(sizeof(Lanes), sizeof(Tiles)));
    npy_intp sources = take(&total, conv->most_vectors * sizeof(npy_intp));
    npy_intp masks = take(&total, conv->most_vectors * vector);
    npy_intp padded = take(&total, conv->padded_bytes), panel = take(&total, conv->panel_bytes);
    char *base = (char *)ws;
    if (ws)
        *ws = (Workspace){.sources = (npy_intp *)(base + sources),
                       .lanes = (Lanes *)(base + lanes), .tiles = (Tiles *)(base + lanes),
                       .masks = base + masks, .padded = base + padded, .panel = base + panel};
    return total;
}

static int threads_for(const Conv *conv, int threads)
{
    return (int)smaller(threads, conv->groups * conv->shares * conv->parts);
}

/* Returns the size of the scratch, and points into `scratch`, if there is any. */
static npy_intp divide_scratch(Conv *conv, char *scratch, int threads)
{
    npy_intp total = 0, extra = conv->direction == BACK_TO_FILTERS ? conv->shares - 1 : 0;
    npy_intp offsets = take(&total, padded_channels(conv) * conv->taps * sizeof(npy_intp));
    npy_intp sums = take(&total, extra * weight_bytes(conv));
    npy_intp points =
        take(&total, conv->by_tiles && conv->direction == FORWARD ? point_bytes(conv) : 0);
    npy_intp workspaces = take(&total, threads_for(conv, threads) * conv->workspace_bytes);
    if (scratch) {
        conv->offsets = (npy_intp *)(scratch + offsets);
        conv->sums = scratch + sums;
        conv->points = scratch + points;
        conv->workspaces = scratch + workspaces;
    }
    return total;
}

npy_intp conv_plan(Conv *conv, int threads)
{
    if (conv->by_tiles && conv->direction == FORWARD)
        cut_forward_by_tiles(conv, threads);
    else
        (conv->by_tiles ? cut_back_by_tiles : cut_tasks)(conv);
    lay_out_padded_block(conv);
    conv->panel_bytes = panel_items(conv) * conv->itemsize;
    conv->padded_bytes = padded_channels(conv) * conv->plane * conv->itemsize;
    conv->workspace_bytes = lay_out_workspace(conv, NULL);
    return divide_scratch(conv, NULL, threads);
}

static void list_offsets(Conv *conv)
{
    for (npy_intp tap = 0; tap < conv->taps; tap++) {
        npy_intp rest = conv->flip ? conv->taps - 1 - tap : tap, offset = 0;
        for (const Axis *a = conv->axis + AXES - 1; a > conv->axis; rest /= a->kernel, a--) {
            npy_intp k = rest % a->kernel;
            offset += k % a->phases * a->phase_step + k / a->phases * a->shift * a->step;
        }
        for (npy_intp c = 0; c < padded_channels(conv); c++)
            conv->offsets[c * conv->taps + tap] = c * conv->plane + offset;
    }
}

/* Covers the outputs of the block with vectors. One may reach over the end of a row of the padded
 * block into the next, so that short rows waste few lanes. Spare vectors fill the last tile. */
static void list_lanes(const Conv *conv, Workspace *ws)
{
    const npy_intp width = conv->kernels->lanes, itemsize = conv->itemsize;
    npy_intp at[AXES] = {0}, steps[AXES], n = 0;
    for (int d = 0; d < AXES; d++)
        steps[d] = conv->axis[d].step;
    for (Lanes *lanes = ws->lanes; lanes < ws->lanes + conv->most_vectors; lanes++) {
        ws->sources[lanes - ws->lanes] = lanes->is_run = 0;
        for (int i = 0; i < width; i++)
            lanes->to[i] = NO_OUTPUT;
    }
    do {
        npy_intp source = offset_at(at, steps, AXES), to = offset_at(at, conv->y.steps, AXES);
        for (npy_intp i = 0; i < ws->count[AXES - 1]; i++, to += conv->y.steps[AXES - 1]) {
            if (!n || source + i >= ws->sources[n - 1] + width)
                ws->sources[n++] = source + i;
            Lanes *lanes = &ws->lanes[n - 1];
            npy_intp lane = source + i - ws->sources[n - 1];
            lanes->to[lane] = to;
            lanes->is_run += to == lanes->to[0] + lane;
        }
    } while (next_index(at, ws->count, AXES - 1) >= 0);
    ws->vectors = n;
    int32_t *mask = (int32_t *)ws->masks;
    for (Lanes *lanes = ws->lanes; lanes < ws->lanes + conv->most_vectors; lanes++) {
        lanes->is_run = lanes->is_run == width;
        for (int i = 0; i < width * itemsize / 4; i++)
            *mask++ = -(lanes->to[i >> (itemsize == 8)] != NO_OUTPUT);
    }
}

static void list_tiles(const Conv *conv, Workspace *ws)
{
    const npy_intp width = conv->kernels->lanes;
    npy_intp at[AXES] = {0}, counts[AXES], n = 0;
    for (int d = 0; d < AXES; d++)
        counts[d] = ceil_div(ws->count[d], d < 2 ? 1 : TILE_SIDE);
    memset(ws->tiles, 0, conv->most_vectors * sizeof(Tiles));
    do {
        Tiles *tiles = &ws->tiles[n / width];
        npy_intp lane = n++ % width;
        for (int d = 0; d < AXES; d++) {
            tiles->source[lane] += at[d] * (d < 2 ? 1 : TILE_SIDE) * conv->axis[d].step;
            tiles->to[lane] += at[d] * (d < 2 ? 1 : TILE_SIDE) * conv->y.steps[d];
        }
        tiles->height[lane] = (int8_t)smaller(TILE_SIDE, ws->count[2] - at[2] * TILE_SIDE);
        tiles->width[lane] = (int8_t)smaller(TILE_SIDE, ws->count[3] - at[3] * TILE_SIDE);
        tiles->are_whole += tiles->height[lane] + tiles->width[lane] == 2 * TILE_SIDE;
    } while (next_index(at, counts, AXES) >= 0);
    ws->tile_count = n;
    ws->vectors = ceil_div(n, width);
    for (Tiles *tiles = ws->tiles; tiles < ws->tiles + ws->vectors; tiles++)
        tiles->are_whole = tiles->are_whole == width && conv->y.steps[3] == 1;
}

static void enter_block(const Conv *conv, Workspace *ws, npy_intp block)
{
    int is_new = 0;
    if (!ws->vectors) /* spare lanes must not hold subnormals, which are slow */
        memset(ws->padded, 0, conv->padded_bytes);
    for (int d = AXES - 1; d >= 0; block /= conv->axis[d--].blocks) {
        const Axis *a = &conv->axis[d];
        ws->start[d] = block % a->blocks * a->block;
        npy_intp count = smaller(a->block, a->out - ws->start[d]);
        is_new |= count != ws->count[d];
        ws->count[d] = count;
    }
    if (is_new)
        (conv->by_tiles ? list_tiles : list_lanes)(conv, ws);
}

static void run_task(void *context, npy_intp index, int thread)
{
    const Conv *conv = context;
    Workspace *ws = (Workspace *)(conv->workspaces + thread * conv->workspace_bytes);
    Kernel *const *kernels = conv->by_tiles ? conv->kernels->by_tiles : conv->kernels->direct;
    /* Tasks that follow each other read the same filters. */
    npy_intp share = index % conv->shares, rest = index / conv->shares;
    npy_intp first = rest % conv->parts * conv->part;
    npy_intp length = conv->direction == FORWARD ? conv->filters : conv->channels;
    npy_intp begin = conv->blocks * share / conv->shares;
    npy_intp end = conv->blocks * (share + 1) / conv->shares;
    for (npy_intp block = begin; block < end; block++) {
        Part part = {rest / conv->parts, share, first, smaller(conv->part, length - first),
                     block == begin, block == end - 1};
        enter_block(conv, ws, block);
        kernels[conv->direction](conv, ws, part);
    }
}

int conv_run(Conv *conv, char *scratch, int threads)
{
    npy_intp bytes = weight_bytes(conv), itemsize = conv->itemsize;
    npy_intp extra = conv->direction == BACK_TO_FILTERS ? conv->shares - 1 : 0;
    divide_scratch(conv, scratch, threads);
    list_offsets(conv);
    for (int k = 0; k < threads_for(conv, threads); k++)
        lay_out_workspace(conv, (Workspace *)(conv->workspaces + k * conv->workspace_bytes));
    if (conv->direction == BACK_TO_FILTERS) {
        memset(conv->w, 0, bytes);
        memset(conv->sums, 0, extra * bytes);
    } else if (conv->by_tiles) {
        pool_run(conv->kernels->transform_filters, conv,
                 conv->groups * ceil_div(conv->filters, TILE_ROWS), threads);
    }
    if (conv_is_pointwise(conv))
        conv_run_pointwise(conv, threads);
    else
        pool_run(run_task, conv, conv->groups * conv->shares * conv->parts, threads);
    Transfer add = adder(itemsize == 4 ? NPY_FLOAT32 : NPY_FLOAT64);
    for (npy_intp k = 0; k < extra; k++)
        add(conv->w, itemsize, conv->sums + k * bytes, itemsize, bytes / itemsize);
    for (int k = 0; k < threads_for(conv, threads); k++)
        if (((Workspace *)(conv->workspaces + k * conv->workspace_bytes))->is_spoiled)
            return 0;
    return 1;
}
