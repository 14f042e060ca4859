/* Filters of 3 by 3 by Winograd's minimal filtering, for float32. A tile of 4 by 4 outputs takes 36
 * products for each channel and filter, not 144: its 6 by 6 pixels and the filter are taken to the
 * values of polynomials at 0, +-NEAR, +-FAR and infinity, where they are multiplied.
 *
 * Each lane of a vector is a tile of its own, or a channel of its own. It is read and written in
 * quads, four consecutive items, and each four quads are transposed. */

/* These round less than the usual 1 and 2. */
#define NEAR 0.625f
#define FAR 1.5f
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)
#define AT_ZERO (1 / (NEAR2 * FAR2))
#define AT_NEAR (1 / (2 * NEAR2 * (NEAR2 - FAR2)))
#define AT_FAR (1 / (2 * FAR2 * (FAR2 - NEAR2)))
#define STRIP (TILE_VECTORS * LANES)

INLINED void NAMED(transpose)(Vector v[4])
{
    Vector a = INTERLEAVE_LOW(v[0], v[2]), b = INTERLEAVE_HIGH(v[0], v[2]);
    Vector c = INTERLEAVE_LOW(v[1], v[3]), d = INTERLEAVE_HIGH(v[1], v[3]);
    v[0] = INTERLEAVE_LOW(a, c);
    v[1] = INTERLEAVE_HIGH(a, c);
    v[2] = INTERLEAVE_LOW(b, d);
    v[3] = INTERLEAVE_HIGH(b, d);
}

/* Lane i of v[k] gets from[at[i] + k]. */
INLINED void NAMED(load_quads)(Vector v[4], const float *from, const npy_intp *at)
{
    UNROLLED for (int k = 0; k < 4; k++) v[k] = LOAD_QUADS(from, at + k);
    NAMED(transpose)(v);
}

INLINED void NAMED(store_quads)(Vector v[4], float *to, const npy_intp *at)
{
    NAMED(transpose)(v);
    UNROLLED for (int k = 0; k < 4; k++) STORE_QUADS(to, at + k, v[k]);
}

/* The transforms along one axis. Each reads consecutive vectors, and writes them `step` apart. */

INLINED void NAMED(pixels_to_points)(const Vector d[6], Vector *to, npy_intp step)
{
    Vector even = d[4] - FAR2 * d[2], odd = d[3] - FAR2 * d[1];
    to[0] = NEAR2 * FAR2 * d[0] + (d[4] - (NEAR2 + FAR2) * d[2]);
    to[step] = even + NEAR * odd;
    to[2 * step] = even - NEAR * odd;
    even = d[4] - NEAR2 * d[2];
    odd = d[3] - NEAR2 * d[1];
    to[3 * step] = even + FAR * odd;
    to[4 * step] = even - FAR * odd;
    to[5 * step] = NEAR2 * FAR2 * d[1] + (d[5] - (NEAR2 + FAR2) * d[3]);
}

/* Evaluates the polynomial of `count` coefficients: 3 taps, which are scaled, or 4 outputs. */
INLINED void NAMED(to_points)(const Vector *c, const int count, Vector *to, npy_intp step)
{
    to[0] = (count == 3 ? AT_ZERO : 1) * c[0];
    UNROLLED for (int k = 0; k < 2; k++) {
        const float x = k ? FAR : NEAR, scale = count == 4 ? 1 : k ? AT_FAR : AT_NEAR;
        Vector even = c[0] + x * x * c[2], odd = count == 4 ? c[1] + x * x * c[3] : c[1];
        to[(2 * k + 1) * step] = scale * (even + x * odd);
        to[(2 * k + 2) * step] = scale * (even - x * odd);
    }
    to[5 * step] = c[count - 1];
}

/* The transpose of to_points. It reads vectors that are `from_step` apart. */
INLINED void NAMED(from_points)(const Vector *m, npy_intp from_step, const int count, Vector *to,
                                npy_intp step)
{
    const float near = count == 3 ? AT_NEAR : 1, far = count == 3 ? AT_FAR : 1;
    Vector near_sum = near * (m[from_step] + m[2 * from_step]);
    Vector near_difference = near * (m[from_step] - m[2 * from_step]);
    Vector far_sum = far * (m[3 * from_step] + m[4 * from_step]);
    Vector far_difference = far * (m[3 * from_step] - m[4 * from_step]);
    Vector last = m[5 * from_step], second = NEAR2 * near_sum + FAR2 * far_sum;
    to[0] = (count == 3 ? AT_ZERO : 1) * m[0] + near_sum + far_sum;
    to[step] = NEAR * near_difference + FAR * far_difference;
    to[2 * step] = count == 3 ? second + last : second;
    if (count == 4)
        to[3 * step] = NEAR2 * NEAR * near_difference + (FAR2 * FAR * far_difference + last);
}

/* The transforms of squares. The 36 points are `step` vectors apart. */

INLINED void NAMED(square_to_points)(const Vector *square, const int count, Vector *to,
                                     npy_intp step)
{
    Vector columns[6][4];
    UNROLLED for (int i = 0; i < count; i++)
        NAMED(to_points)(square + i * count, count, columns[0] + i, 4);
    for (int j = 0; j < 6; j++)
        NAMED(to_points)(columns[j], count, to + j * 6 * step, step);
}

INLINED void NAMED(square_from_points)(const Vector *from, npy_intp step, const int count,
                                       Vector *square)
{
    Vector rows[4][6];
    for (int j = 0; j < 6; j++)
        NAMED(from_points)(from + j * 6 * step, step, count, rows[0] + j, 6);
    UNROLLED for (int i = 0; i < count; i++)
        NAMED(from_points)(rows[i], 1, count, square + i * count, 1);
}

OUTLINED void NAMED(transform_pixels)(const float *padded, const npy_intp *at, npy_intp down,
                                      Vector *to, npy_intp step)
{
    Vector columns[6][6];
    for (int i = 0; i < 6; i++) {
        Vector row[6];
        NAMED(load_quads)(row + 2, padded + i * down + 2, at);
        NAMED(load_quads)(row, padded + i * down, at);
        NAMED(pixels_to_points)(row, columns[0] + i, 6);
    }
    for (int j = 0; j < 6; j++)
        NAMED(pixels_to_points)(columns[j], to + j * 6 * step, step);
}

/* Moves the outputs of tiles that are cut off, or not contiguous, item by item. */
OUTLINED void NAMED(move_edge)(const Conv *conv, float *y, const Tiles *tiles, Vector *square,
                               int stores)
{
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i < tiles->height[lane]; i++)
            for (int j = 0; j < tiles->width[lane]; j++) {
                float *item = y + tiles->to[lane] + i * conv->y.steps[2] + j * conv->y.steps[3];
                if (stores)
                    *item = square[4 * i + j][lane];
                else
                    square[4 * i + j][lane] = *item;
            }
}

/* Returns whether all the outputs are finite. */
OUTLINED int NAMED(finish_outputs)(const Conv *conv, const Vector *points, npy_intp step, float *y,
                                   const Tiles *tiles)
{
    Vector square[16], rows[4];
    NAMED(square_from_points)(points, step, 4, square);
    UNROLLED for (int i = 0; i < 4; i++) {
        Vector *row = square + 4 * i;
        rows[i] = row[0] + row[1] + (row[2] + row[3]);
        if (tiles->are_whole)
            NAMED(store_quads)(row, y + i * conv->y.steps[2], tiles->to);
    }
    if (!tiles->are_whole)
        NAMED(move_edge)(conv, y, tiles, square, 1);
    return isfinite(NAMED(total)(rows[0] + rows[1] + (rows[2] + rows[3])));
}

OUTLINED void NAMED(transform_gradient)(const Conv *conv, float *y, const Tiles *tiles, Vector *to,
                                        npy_intp step)
{
    Vector square[16];
    if (tiles->are_whole)
        UNROLLED for (int i = 0; i < 4; i++)
            NAMED(load_quads)(square + 4 * i, y + i * conv->y.steps[2], tiles->to);
    else
        NAMED(move_edge)(conv, y, tiles, memset(square, 0, sizeof square), 0);
    NAMED(square_to_points)(square, 4, to, step);
}

/* Lays out TILE_ROWS filters of a group by point, filter and channel. */
OUTLINED void NAMED(transform_filters)(void *context, npy_intp index, int thread)
{
    const Conv *conv = context;
    const npy_intp bands = ceil_div(conv->filters, TILE_ROWS);
    const npy_intp vectors = ceil_div(conv->channels, LANES);
    Vector *to = (Vector *)conv->points + index * POINTS * TILE_ROWS * vectors;
    for (npy_intp r = 0; r < TILE_ROWS; r++) {
        npy_intp filter = smaller(index % bands * TILE_ROWS + r, conv->filters - 1);
        const float *w =
            (float *)conv->w + (index / bands * conv->filters + filter) * conv->channels * 9;
        for (npy_intp v = 0; v < vectors; v++) {
            Vector taps[12], square[9];
            npy_intp at[LANES];
            UNROLLED for (int i = 0; i < LANES; i++)
                at[i] = 9 * smaller(v * LANES + i, conv->channels - 1);
            NAMED(load_quads)(taps + 5, w + 5, at);
            NAMED(load_quads)(taps + 4, w + 4, at);
            NAMED(load_quads)(taps, w, at);
            UNROLLED for (int k = 0; k < 9; k++) square[k] = conv->flip ? taps[8 - k] : taps[k];
            NAMED(square_to_points)(square, 3, to + r * vectors + v, TILE_ROWS * vectors);
        }
    }
}

/* Multiplies TILE_ROWS rows of `a` by the first `vectors` of a strip of `b`, and sets or adds to
 * `to`. Meanwhile it fetches as many items from `next` on: rows this short are over before the
 * processor has noticed that they are read in order. */
INLINED void NAMED(multiply_band)(const float *a, npy_intp a_row, const float *next, const Vector *b,
                                  npy_intp terms, Vector *to, const int vectors, int adds)
{
    Vector sums[TILE_ROWS][TILE_VECTORS];
    UNROLLED for (int r = 0; r < TILE_ROWS; r++)
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (Vector){0};
    TERM_BY_TERM for (npy_intp t = 0; t < terms; t++, b += TILE_VECTORS) {
        __builtin_prefetch(next + t * TILE_ROWS);
        UNROLLED for (int r = 0; r < TILE_ROWS; r++)
            UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += a[r * a_row + t] * b[v];
    }
    UNROLLED for (int r = 0; r < TILE_ROWS; r++) UNROLLED for (int v = 0; v < vectors; v++)
        to[r * TILE_VECTORS + v] = adds ? to[r * TILE_VECTORS + v] + sums[r][v] : sums[r][v];
}

/* The pixels of each point meet so many `bands` of filters while they are in the nearest cache. */
OUTLINED void NAMED(multiply_forward)(const float *w, npy_intp row, npy_intp bands,
                                      const Vector *pixels, npy_intp step, npy_intp terms,
                                      Vector *products, npy_intp vectors)
{
    for (npy_intp point = 0; point < POINTS; point++, pixels += step)
        for (npy_intp band = 0; band < bands; band++) {
            const npy_intp at = band * POINTS + point, then = band + 1 < bands ? at + POINTS : point + 1;
            const float *a = w + at * TILE_ROWS * row, *next = w + then * TILE_ROWS * row;
            Vector *to = products + at * TILE_ROWS * TILE_VECTORS;
            if (vectors == TILE_VECTORS)
                NAMED(multiply_band)(a, row, next, pixels, terms, to, TILE_VECTORS, 0);
            else if (vectors == 1)
                NAMED(multiply_band)(a, row, next, pixels, terms, to, 1, 0);
            else if (TILE_VECTORS > 2 && vectors == 2)
                NAMED(multiply_band)(a, row, next, pixels, terms, to, 2, 0);
            else if (TILE_VECTORS > 3)
                NAMED(multiply_band)(a, row, next, pixels, terms, to, 3, 0);
        }
}

OUTLINED void NAMED(multiply_back)(const float *gradient, const Vector *pixels, npy_intp step,
                                   npy_intp terms, Vector *sums, int adds)
{
    for (int point = 0; point < POINTS; point++, gradient += TILE_ROWS * TILE_RUN, pixels += step)
        NAMED(multiply_band)(gradient, TILE_RUN, gradient + TILE_ROWS * TILE_RUN, pixels, terms,
                             sums + point * TILE_ROWS * TILE_VECTORS, TILE_VECTORS, adds);
}

/* The panel holds the products of some bands of filters, and then the pixels by point, channel and
 * tile. Points are an odd number of cache lines apart. */
OUTLINED void NAMED(forward_by_tiles)(const Conv *conv, Workspace *ws, Part part)
{
    const npy_intp channels = conv->channels, row = round_up(channels, LANES);
    const npy_intp step = channels * TILE_VECTORS + (channels % 2 + 1) * 64 / VECTOR_BYTES;
    const npy_intp filter = part.group * conv->filters + part.first, band = TILE_ROWS * TILE_VECTORS;
    const npy_intp together = filters_together(conv);
    const float *w = (float *)conv->points +
                     (part.group * round_up(conv->filters, TILE_ROWS) + part.first) * POINTS * row;
    float *y = (float *)conv->y.data + block_offset(&conv->y, ws, filter);
    Vector *products = (Vector *)ws->panel, *pixels = products + POINTS * together * TILE_VECTORS;
    int is_finite = 1;
    BASELINE(move)(conv, ws, part.group * channels, channels, 1);
    for (npy_intp first = 0, vectors; first < ws->vectors; first += vectors) {
        const Tiles *tiles = ws->tiles + first;
        /* Five vectors are better as three and two than as four and one. */
        vectors = ceil_div(ws->vectors - first, ceil_div(ws->vectors - first, TILE_VECTORS));
        for (npy_intp c = 0; c < channels; c++)
            for (int v = 0; v < vectors; v++)
                NAMED(transform_pixels)((float *)ws->padded + c * conv->plane, tiles[v].source,
                                        conv->axis[2].step, pixels + c * TILE_VECTORS + v, step);
        for (npy_intp f = 0; f < part.count; f += together) {
            const npy_intp count = smaller(together, part.count - f);
            NAMED(multiply_forward)(w + f * POINTS * row, row, ceil_div(count, TILE_ROWS), pixels, step,
                                    channels, products, vectors);
            for (npy_intp r = 0; r < count; r++) {
                const Vector *points =
                    products + r / TILE_ROWS * POINTS * band + r % TILE_ROWS * TILE_VECTORS;
                for (int v = 0; v < vectors; v++)
                    is_finite &= NAMED(finish_outputs)(conv, points + v, band,
                                                       y + (f + r) * conv->y.channel_step, tiles + v);
            }
        }
    }
    ws->is_spoiled |= !is_finite;
}

/* Takes `sums`, by band of filters, strip of channels and point, back to the taps. */
OUTLINED void NAMED(finish_filters)(const Conv *conv, Workspace *ws, Part part, const Vector *sums)
{
    const npy_intp strips = ceil_div(part.count, STRIP), step = TILE_ROWS * TILE_VECTORS;
    float *w = (float *)sums_of(conv, part);
    w += (part.group * conv->filters * conv->channels + part.first) * 9;
    for (npy_intp f = 0; f < conv->filters; f++, w += conv->channels * 9)
        for (npy_intp c = 0; c < part.count; c += LANES) {
            Vector square[9];
            NAMED(square_from_points)(sums + (f / TILE_ROWS * strips + c / STRIP) * POINTS * step +
                                          f % TILE_ROWS * TILE_VECTORS + c % STRIP / LANES,
                                      step, 3, square);
            for (int k = 0; k < 9; k++) {
                ws->is_spoiled |= !isfinite(NAMED(total)(square[k]));
                for (npy_intp i = 0; i < smaller(LANES, part.count - c); i++)
                    w[(c + i) * 9 + (conv->flip ? 8 - k : k)] = square[k][i];
            }
        }
}

/* Here the sum is over tiles, TILE_RUN at a time, and the lanes of the pixels are channels. The
 * panel holds the gradient of one band of filters, the pixels, and the sums of the whole task. */
OUTLINED void NAMED(back_to_filters_by_tiles)(const Conv *conv, Workspace *ws, Part part)
{
    const npy_intp strips = ceil_div(part.count, STRIP), size = POINTS * TILE_ROWS * TILE_VECTORS;
    const npy_intp step = TILE_RUN * TILE_VECTORS + 64 / VECTOR_BYTES, row = TILE_RUN / LANES;
    float *y = (float *)conv->y.data + block_offset(&conv->y, ws, part.group * conv->filters);
    Vector *gradient = (Vector *)ws->panel, *pixels = gradient + POINTS * TILE_ROWS * row;
    Vector *sums = pixels + strips * POINTS * step;
    BASELINE(move)(conv, ws, part.group * conv->channels + part.first, part.count, 1);
    for (npy_intp first = 0; first < ws->tile_count; first += TILE_RUN) {
        const npy_intp count = smaller(TILE_RUN, ws->tile_count - first);
        const Tiles *tiles = ws->tiles + first / LANES;
        for (npy_intp v = 0; v < strips * TILE_VECTORS; v++) {
            npy_intp at[LANES];
            UNROLLED for (int i = 0; i < LANES; i++)
                at[i] = smaller(v * LANES + i, part.count - 1) * conv->plane;
            Vector *to = pixels + v / TILE_VECTORS * POINTS * step + v % TILE_VECTORS;
            for (npy_intp t = 0; t < count; t++)
                NAMED(transform_pixels)((float *)ws->padded + tiles[t / LANES].source[t % LANES],
                                        at, conv->axis[2].step, to + t * TILE_VECTORS, step);
        }
        for (npy_intp f = 0; f < conv->filters; f += TILE_ROWS) {
            for (npy_intp r = 0; r < TILE_ROWS; r++) {
                float *map = y + smaller(f + r, conv->filters - 1) * conv->y.channel_step;
                for (npy_intp v = 0; v * LANES < count; v++)
                    NAMED(transform_gradient)(conv, map, tiles + v, gradient + r * row + v,
                                              TILE_ROWS * row);
            }
            for (npy_intp s = 0; s < strips; s++)
                NAMED(multiply_back)((float *)gradient, pixels + s * POINTS * step, step, count,
                                     sums + (f / TILE_ROWS * strips + s) * size,
                                     first || !part.is_first);
        }
    }
    if (part.is_last)
        NAMED(finish_filters)(conv, ws, part, sums);
}

#undef STRIP
