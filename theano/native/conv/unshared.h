/* Convolutions of planes with other filters at each place. Each weight is used once for an image,
 * so these are bound by memory, and simply gather one patch at a time. */

/* Copies what the filters of `group` meet at `place` to `patch`, or adds `patch` to it. */
INLINED void NAMED(move_patch)(const Conv *conv, npy_intp image, npy_intp group, npy_intp place,
                               REAL *patch)
{
    const Axis *down = &conv->axis[2], *across = &conv->axis[3];
    const npy_intp top = place / across->out * down->stride - down->before;
    const npy_intp left = place % across->out * across->stride - across->before;
    const npy_intp step = conv->x.channel_step, taps = conv->taps;
    REAL *x = (REAL *)conv->x.data + image * conv->x.steps[0] + group * conv->channels * step;
    for (npy_intp i = 0, tap = 0; i < down->kernel; i++)
        for (npy_intp j = 0; j < across->kernel; j++, tap++) {
            npy_intp row = top + i * down->dilation, column = left + j * across->dilation;
            int is_inside = row >= 0 && row < down->image && column >= 0 && column < across->image;
            npy_intp at = row * conv->x.steps[2] + column * conv->x.steps[3];
            REAL *item = patch + (conv->flip ? taps - 1 - tap : tap);
            for (npy_intp c = 0; c < conv->channels; c++)
                if (conv->direction != BACK_TO_IMAGES)
                    item[c * taps] = is_inside ? x[at + c * step] : 0;
                else if (is_inside)
                    x[at + c * step] += item[c * taps];
        }
}

OUTLINED void NAMED(unshared_place)(const Conv *conv, npy_intp image, npy_intp group,
                                    npy_intp place, REAL *restrict patch)
{
    const npy_intp width = conv->axis[3].out, places = conv->axis[2].out * width;
    const npy_intp terms = conv->channels * conv->taps;
    REAL *outputs = (REAL *)conv->y.data + image * conv->y.steps[0] +
                    place / width * conv->y.steps[2] + place % width * conv->y.steps[3];
    if (conv->direction == BACK_TO_IMAGES)
        memset(patch, 0, terms * sizeof(REAL));
    else
        NAMED(move_patch)(conv, image, group, place, patch);
    for (npy_intp f = group * conv->filters; f < (group + 1) * conv->filters; f++) {
        REAL *restrict w = (REAL *)conv->w + (f * places + place) * terms;
        REAL *y = outputs + f * conv->y.channel_step, value = *y;
        if (conv->direction == FORWARD) {
            Vector sum = {0};
            npy_intp t = 0;
            for (; t + LANES <= terms; t += LANES)
                sum += *(Loose *)(w + t) * *(Loose *)(patch + t);
            for (; t < terms; t++)
                value += w[t] * patch[t];
            *y = value + NAMED(total)(sum);
        } else {
            REAL *to = conv->direction == BACK_TO_IMAGES ? patch : w;
            const REAL *from = conv->direction == BACK_TO_IMAGES ? w : patch;
            for (npy_intp t = 0; t < terms; t++)
                to[t] += value * from[t];
        }
    }
    if (conv->direction == BACK_TO_IMAGES)
        NAMED(move_patch)(conv, image, group, place, patch);
}

/* Adds to the result. A task is an image for the gradient of the images, and otherwise a place. */
OUTLINED void NAMED(unshared)(const Conv *conv, npy_intp index, char *patch)
{
    int is_image = conv->direction == BACK_TO_IMAGES;
    npy_intp count = is_image ? conv->axis[2].out * conv->axis[3].out : conv->axis[0].out;
    for (npy_intp group = 0; group < conv->groups; group++)
        for (npy_intp k = 0; k < count; k++)
            NAMED(unshared_place)(conv, is_image ? index : k, group, is_image ? k : index,
                                  (REAL *)patch);
}
