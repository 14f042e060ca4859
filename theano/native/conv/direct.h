/* The three convolutions of one block, term by term. */

OUTLINED void NAMED(store_lanes)(REAL *y, npy_intp down, const Lanes *lanes,
                                 Vector values[][TILE_ROWS], int rows, int vectors)
{
    for (int v = 0; v < vectors; v++) {
        for (int r = 0; lanes[v].is_run && r < rows; r++)
            *(Loose *)(y + r * down + lanes[v].to[0]) = values[v][r];
        for (int i = 0; !lanes[v].is_run && i < LANES; i++)
            for (npy_intp r = 0, to = lanes[v].to[i]; to != NO_OUTPUT && r < rows; r++)
                y[r * down + to] = values[v][r][i];
    }
}

/* Spare lanes get zeros. */
INLINED void NAMED(load_lanes)(Vector *to, const REAL *y, const Lanes *lanes)
{
    if (lanes->is_run)
        *to = *(const Loose *)(y + lanes->to[0]);
    else
        for (int i = 0; i < LANES; i++)
            ((REAL *)to)[i] = lanes->to[i] == NO_OUTPUT ? 0 : y[lanes->to[i]];
}

#define TILE Vector sums[TILE_ROWS][MAX_TILE_VECTORS]

/* sums[r][v] gets the sum of a[r][t] times the vector at b[v] + offsets[t], or at b[v] + t * step
 * if there is a step. With `rows` and `vectors` constant, the sums stay in registers. */
INLINED void NAMED(multiply)(TILE, const int rows, const int vectors, const REAL *const *a,
                             const REAL *const *b, const npy_intp *offsets, const int step,
                             npy_intp terms)
{
    UNROLLED for (int r = 0; r < rows; r++)
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (Vector){0};
    TERM_BY_TERM for (npy_intp t = 0; t < terms; t++) {
        npy_intp at = step ? t * step : offsets[t];
        if (rows < vectors) {
            UNROLLED for (int v = 0; v < vectors; v++) UNROLLED for (int r = 0; r < rows; r++)
                sums[r][v] += a[r][t] * *(const Loose *)(b[v] + at);
        } else {
            UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++)
                sums[r][v] += a[r][t] * *(const Loose *)(b[v] + at);
        }
    }
}

INLINED void NAMED(forward_rows)(const Conv *conv, const Workspace *ws, npy_intp filter,
                                 const int rows, const int vectors)
{
    const npy_intp terms = conv->channels * conv->taps, down = conv->y.channel_step;
    REAL *y = (REAL *)conv->y.data + block_offset(&conv->y, ws, filter);
    const REAL *a[TILE_ROWS], *b[MAX_TILE_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++) a[r] = (const REAL *)conv->w + (filter + r) * terms;
    for (npy_intp first = 0; first < ws->vectors; first += vectors) {
        TILE;
        const Lanes *lanes = ws->lanes + first;
        npy_intp are_runs = 1;
        UNROLLED for (int v = 0; v < vectors; v++) {
            b[v] = (const REAL *)ws->padded + ws->sources[first + v];
            are_runs &= lanes[v].is_run;
        }
        NAMED(multiply)(sums, rows, vectors, a, b, conv->offsets, 0, terms);
        if (are_runs) {
            UNROLLED for (int v = 0; v < vectors; v++) {
                REAL *to = y + lanes[v].to[0];
                UNROLLED for (int r = 0; r < rows; r++) *(Loose *)(to + r * down) = sums[r][v];
            }
            continue;
        }
        Vector edge[MAX_TILE_VECTORS][TILE_ROWS];
        UNROLLED for (int v = 0; v < vectors; v++)
            UNROLLED for (int r = 0; r < rows; r++) edge[v][r] = sums[r][v];
        NAMED(store_lanes)(y, down, lanes, edge, rows, vectors);
    }
}

/* Stays apart from its caller, so that its loop has all the registers. */
#define FORWARD_ROWS(rows, vectors)                                                               \
    OUTLINED void NAMED(forward_##rows)(const Conv *conv, const Workspace *ws, npy_intp filter)      \
    {                                                                                             \
        NAMED(forward_rows)(conv, ws, filter, rows, vectors);                                   \
    }
FORWARD_ROWS(6, TILE_VECTORS)
#ifdef __clang__ /* which spills if a tile and its operands take every register */
FORWARD_ROWS(4, TILE_VECTORS)
#else
FORWARD_ROWS(4, TILE_VECTORS / 2 + 2)
#endif
FORWARD_ROWS(2, TILE_VECTORS + 2)
FORWARD_ROWS(1, MAX_TILE_VECTORS)
#undef FORWARD_ROWS

OUTLINED void NAMED(forward)(const Conv *conv, Workspace *ws, Part part)
{
    BASELINE(move)(conv, ws, part.group * conv->channels, conv->channels, 1);
    npy_intp filter = part.group * conv->filters + part.first;
    for (npy_intp left = part.count, rows; left > 0; left -= rows, filter += rows) {
        /* Eight rows are better as four and four than as six and two. */
        rows = left >= 6 && left != 8 ? 6 : left >= 4 ? 4 : left >= 2 ? 2 : 1;
        (rows == 6   ? NAMED(forward_6)
         : rows == 4 ? NAMED(forward_4)
         : rows == 2 ? NAMED(forward_2)
                     : NAMED(forward_1))(conv, ws, filter);
    }
}

/* Adds to the padded block what the panel, a tile's width of the gradient for each filter, sends
 * back through each channel and tap. The weights are by channel, tap and filter. */
OUTLINED void NAMED(scatter)(const Conv *conv, const Workspace *ws, Part part, npy_intp vector)
{
    const npy_intp filters = conv->filters, taps = conv->taps;
    const REAL *w =
        (const REAL *)conv->w + (part.group * conv->channels + part.first) * taps * filters;
    const REAL *a[TILE_ROWS], *b[TILE_VECTORS];
    UNROLLED for (int v = 0; v < TILE_VECTORS; v++) b[v] = (const REAL *)ws->panel + v * LANES;
    /* The rows of a tile are different channels: neighbouring taps would wait for each other. */
    const npy_intp end = part.count * taps;
    for (npy_intp left = end, row = 0; left > 0; left -= TILE_ROWS) {
        TILE;
        npy_intp offsets[TILE_ROWS];
        UNROLLED for (int r = 0; r < TILE_ROWS; r++) {
            a[r] = w + row * filters;
            offsets[r] = conv->offsets[row];
            row = row + taps < end ? row + taps : row == end - 1 ? 0 : row + taps - end + 1;
        }
        NAMED(multiply)(sums, TILE_ROWS, TILE_VECTORS, a, b, NULL, TILE_VECTORS * LANES, filters);
        UNROLLED for (int v = 0; v < TILE_VECTORS; v++) {
            REAL *padded = (REAL *)ws->padded + ws->sources[vector + v];
            Mask mask = ((const Mask *)ws->masks)[vector + v];
            UNROLLED for (int r = 0; r < TILE_ROWS; r++) if (r < left)
                *(Loose *)(padded + offsets[r]) += (Vector)((Mask)sums[r][v] & mask);
        }
    }
}

OUTLINED void NAMED(back_to_images)(const Conv *conv, Workspace *ws, Part part)
{
    const REAL *y = (REAL *)conv->y.data + block_offset(&conv->y, ws, part.group * conv->filters);
    memset(ws->padded, 0, conv->padded_bytes);
    for (npy_intp vector = 0; vector < ws->vectors; vector += TILE_VECTORS) {
        for (npy_intp f = 0; f < conv->filters; f++)
            for (int v = 0; v < TILE_VECTORS; v++)
                NAMED(load_lanes)((Vector *)ws->panel + f * TILE_VECTORS + v,
                                  y + f * conv->y.channel_step, &ws->lanes[vector + v]);
        NAMED(scatter)(conv, ws, part, vector);
    }
    npy_intp channel = part.group * conv->channels + part.first;
    REAL *x = (REAL *)conv->x.data + block_offset(&conv->x, ws, channel);
    for (npy_intp image = 0; image < ws->count[0]; image++)
        memset(x + image * conv->x.steps[0], 0, part.count * conv->x.channel_step * sizeof(REAL));
    BASELINE(move)(conv, ws, channel, part.count, 0);
}

INLINED REAL NAMED(total)(Vector sum)
{
    typedef REAL Piece __attribute__((vector_size(16)));
    union {
        Vector whole;
        Piece pieces[VECTOR_BYTES / 16];
    } parts = {sum};
    Piece piece = parts.pieces[0];
    UNROLLED for (int i = 1; i < VECTOR_BYTES / 16; i++) piece += parts.pieces[i];
    REAL total = piece[0];
    UNROLLED for (int i = 1; i < (int)(16 / sizeof(REAL)); i++) total += piece[i];
    return total;
}

/* Adds to `rows` rows of `w` the products of the panel, by vector and filter, with each channel
 * and tap of the padded block. Spare lanes are masked, in case they hold a NaN. */
INLINED void NAMED(dot_rows)(const Conv *conv, const Workspace *ws, REAL *w, npy_intp terms,
                             const int rows)
{
    const npy_intp down = conv->channels * conv->taps, vectors = ws->vectors;
    const npy_intp *sources = ws->sources;
    const Mask *masks = (const Mask *)ws->masks;
    for (npy_intp term = 0; term < terms; term += DOT_TAPS) {
        Vector sums[DOT_FILTERS][DOT_TAPS];
        const REAL *x[DOT_TAPS];
        const Vector *y = (const Vector *)ws->panel;
        UNROLLED for (int t = 0; t < DOT_TAPS; t++) {
            x[t] = (const REAL *)ws->padded + conv->offsets[smaller(term + t, terms - 1)];
            UNROLLED for (int r = 0; r < rows; r++) sums[r][t] = (Vector){0};
        }
        for (npy_intp v = 0; v < vectors; v++, y += rows) {
            Vector pixels[DOT_TAPS];
            UNROLLED for (int t = 0; t < DOT_TAPS; t++)
                pixels[t] = (Vector)((Mask)(*(const Loose *)(x[t] + sources[v])) & masks[v]);
            UNROLLED for (int r = 0; r < rows; r++) {
                Vector gradient = y[r];
                IN_REGISTER(gradient);
                UNROLLED for (int t = 0; t < DOT_TAPS; t++) sums[r][t] += gradient * pixels[t];
            }
        }
        UNROLLED for (int t = 0; t < DOT_TAPS; t++) if (term + t < terms)
            UNROLLED for (int r = 0; r < rows; r++)
                w[r * down + term + t] += NAMED(total)(sums[r][t]);
    }
}

OUTLINED void NAMED(dot)(const Conv *conv, const Workspace *ws, REAL *w, npy_intp terms,
                         npy_intp rows)
{
    UNROLLED for (int n = 1; n <= DOT_FILTERS; n++) if (rows == n)
        NAMED(dot_rows)(conv, ws, w, terms, n);
}

OUTLINED void NAMED(back_to_filters)(const Conv *conv, Workspace *ws, Part part)
{
    const npy_intp down = conv->channels * conv->taps;
    REAL *w = (REAL *)sums_of(conv, part);
    BASELINE(move)(conv, ws, part.group * conv->channels + part.first, part.count, 1);
    npy_intp filter = part.group * conv->filters;
    for (npy_intp left = conv->filters, rows; left > 0; left -= rows, filter += rows) {
        rows = ceil_div(left, ceil_div(left, DOT_FILTERS));
        const REAL *y = (REAL *)conv->y.data + block_offset(&conv->y, ws, filter);
        for (npy_intp r = 0; r < rows; r++, y += conv->y.channel_step)
            for (npy_intp v = 0; v < ws->vectors; v++)
                NAMED(load_lanes)((Vector *)ws->panel + v * rows + r, y, &ws->lanes[v]);
        NAMED(dot)(conv, ws, w + filter * down + part.first * conv->taps, part.count * conv->taps,
                   rows);
    }
}

#undef TILE
