/* Moves pixels between the images and the padded block. */

INLINED void NAMED(move_items)(REAL *restrict row, REAL *restrict image, const npy_intp step,
                               npy_intp n, int to_padded)
{
    if (to_padded)
        IN_LANES(LANES) for (npy_intp i = 0; i < n; i++)
            row[i] = image[i * step];
    else
        IN_LANES(LANES) for (npy_intp i = 0; i < n; i++)
            image[i * step] += row[i];
}

INLINED void NAMED(move_row)(REAL *row, REAL *image, npy_intp step, npy_intp n, int to_padded)
{
    if (step == 1 && to_padded && n >= LANES) {
        for (npy_intp i = 0; i < n; i += LANES) {
            npy_intp at = smaller(i, n - LANES);
            *(Loose *)(row + at) = *(Loose *)(image + at);
        }
    } else if (step == 1) {
        NAMED(move_items)(row, image, 1, n, to_padded);
    } else if (step == 2) {
        NAMED(move_items)(row, image, 2, n, to_padded);
    } else {
        NAMED(move_items)(row, image, step, n, to_padded);
    }
}

/* Copies `count` channels of the block's pixels to the padded block, or adds that to them. */
OUTLINED void NAMED(move)(const Conv *conv, const Workspace *ws, npy_intp channel, npy_intp count,
                          int to_padded)
{
    const Axis *axis = conv->axis;
    npy_intp phase[AXES] = {0}, phases[AXES];
    for (int d = 0; d < AXES; d++)
        phases[d] = axis[d].phases;
    do {
        /* Along each axis, the items of the padded block from `low` to `high` are not padding. */
        npy_intp low[AXES], inside[AXES], steps[AXES], padded_steps[AXES];
        npy_intp from = channel * conv->x.channel_step, to = 0, start = 0, size = 1;
        for (int d = 0; d < AXES; d++) {
            const Axis *a = &axis[d];
            npy_intp first = ws->start[d] * a->stride + phase[d] * a->dilation - a->before;
            npy_intp length = a->length - a->block + ws->count[d];
            low[d] = ceil_div(larger(-first, 0), a->stride);
            npy_intp high = smaller(length, ceil_div(larger(a->image - first, 0), a->stride));
            size *= inside[d] = larger(high - low[d], 0);
            steps[d] = conv->x.steps[d] * a->stride;
            padded_steps[d] = a->step;
            from += (first + low[d] * a->stride) * conv->x.steps[d];
            start += phase[d] * a->phase_step;
            to += low[d] * a->step;
        }
        for (npy_intp c = 0; c < count; c++) {
            REAL *padded = (REAL *)ws->padded + c * conv->plane + start;
            if (to_padded && size < axis[AXES - 1].phase_step)
                memset(padded, 0, axis[AXES - 1].phase_step * sizeof(REAL));
            for (npy_intp b = 0; size && b < inside[0]; b++)
                for (npy_intp z = 0; z < inside[1]; z++) {
                    REAL *row = padded + to + b * padded_steps[0] + z * padded_steps[1];
                    REAL *image = (REAL *)conv->x.data + from + c * conv->x.channel_step +
                                  b * steps[0] + z * steps[1];
                    for (npy_intp y = 0; y < inside[2]; y++)
                        NAMED(move_row)(row + y * padded_steps[2], image + y * steps[2], steps[3],
                                        inside[3], to_padded);
                }
        }
    } while (next_index(phase, phases, AXES) >= 0);
}
