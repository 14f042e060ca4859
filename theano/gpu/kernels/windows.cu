/* Windows that slide over the three last axes of contiguous arrays: the patches of a convolution,
 * and pooling. A result is gathered from what affects it, so nothing needs atomics. */
typedef struct {
    npy_int64 length, window, stride, dilation, pad, count;
} Axis;

typedef struct {
    Axis axes[3];
} Windows;

#define VOLUME(field) (w.axes[0].field * w.axes[1].field * w.axes[2].field)

/* Where tap `tap` of the window at `place` lies in its image, or -1 if that is in the padding. */
static inline npy_int64 pixel_of(Windows w, npy_int64 place, npy_int64 tap)
{
    npy_int64 pixel = 0, size = 1;
    for (int d = 2; d >= 0; d--) {
        Axis a = w.axes[d];
        npy_int64 at = place % a.count * a.stride + tap % a.window * a.dilation - a.pad;
        if (at < 0 || at >= a.length)
            return -1;
        pixel += at * size;
        size *= a.length, place /= a.count, tap /= a.window;
    }
    return pixel;
}

/* The window whose tap `tap` lies on `pixel`, or -1 if there is none. */
static inline npy_int64 place_of(Windows w, npy_int64 pixel, npy_int64 tap)
{
    npy_int64 place = 0, size = 1;
    for (int d = 2; d >= 0; d--) {
        Axis a = w.axes[d];
        npy_int64 at = pixel % a.length + a.pad - tap % a.window * a.dilation;
        if (at < 0 || at % a.stride || at / a.stride >= a.count)
            return -1;
        place += at / a.stride * size;
        size *= a.count, pixel /= a.length, tap /= a.window;
    }
    return place;
}

/* The patches are laid out by channel, tap, image and place. */
KERNEL to_patches(ARRAY(x), ARRAY(patches), Windows w, npy_int64 images, npy_int64 channels)
{
    npy_int64 places = VOLUME(count), taps = VOLUME(window);
    FOR_EACH(i, channels * taps * images * places) {
        npy_int64 image = i / places % images, row = i / places / images;
        npy_int64 pixel = pixel_of(w, i % places, row % taps);
        ITEMS(T, patches)[i] = pixel < 0 ? 0 : ITEMS(T, x)[(image * channels + row / taps) * VOLUME(length) + pixel];
    }
}

KERNEL from_patches(ARRAY(x), ARRAY(patches), Windows w, npy_int64 images, npy_int64 channels)
{
    npy_int64 places = VOLUME(count), taps = VOLUME(window), pixels = VOLUME(length);
    FOR_EACH(i, images * channels * pixels) {
        npy_int64 image = i / pixels / channels, channel = i / pixels % channels;
        T sum = 0;
        for (npy_int64 tap = 0; tap < taps; tap++) {
            npy_int64 place = place_of(w, i % pixels, tap);
            if (place >= 0)
                sum += ITEMS(T, patches)[((channel * taps + tap) * images + image) * places + place];
        }
        ITEMS(T, x)[i] = sum;
    }
}

enum { MAXIMUM, SUM, AVERAGE_WITH_PADDING, AVERAGE_WITHOUT_PADDING };

/* Along each axis, the positions from `begin` to before `end`. */
typedef struct {
    npy_int64 begin[3], end[3];
} Box;

#define IN_BOX(box, i, j, k)                                                                      \
    for (npy_int64 i = box.begin[0]; i < box.end[0]; i++)                                         \
        for (npy_int64 j = box.begin[1]; j < box.end[1]; j++)                                     \
            for (npy_int64 k = box.begin[2]; k < box.end[2]; k++)
#define FLAT(field, i, j, k) (((i) * w.axes[1].field + (j)) * w.axes[2].field + (k))
#define UNRAVEL(field, n) (n) / w.axes[2].field / w.axes[1].field, (n) / w.axes[2].field % w.axes[1].field, (n) % w.axes[2].field

/* The pixels of a window, with or without its padding. */
static inline Box window_at(Windows w, int is_padded, npy_int64 i, npy_int64 j, npy_int64 k)
{
    Box box = {{i, j, k}};
#pragma unroll
    for (int d = 0; d < 3; d++) {
        npy_int64 margin = is_padded ? w.axes[d].pad : 0, most = w.axes[d].length + margin;
        npy_int64 begin = box.begin[d] * w.axes[d].stride - w.axes[d].pad, end = begin + w.axes[d].window;
        box.begin[d] = begin > -margin ? begin : -margin;
        box.end[d] = end < most ? end : most;
    }
    return box;
}

/* The places of the windows that hold a pixel. */
static inline Box windows_over(Windows w, npy_int64 i, npy_int64 j, npy_int64 k)
{
    Box box = {{i, j, k}};
#pragma unroll
    for (int d = 0; d < 3; d++) {
        npy_int64 at = box.begin[d] + w.axes[d].pad, end = at / w.axes[d].stride + 1;
        box.begin[d] = at < w.axes[d].window ? 0 : (at - w.axes[d].window) / w.axes[d].stride + 1;
        box.end[d] = end < w.axes[d].count ? end : w.axes[d].count;
    }
    return box;
}

static inline T divisor(Windows w, npy_int64 mode, npy_int64 i, npy_int64 j, npy_int64 k)
{
    Box b = window_at(w, mode == AVERAGE_WITH_PADDING, i, j, k);
    return mode == SUM ? 1 : (b.end[0] - b.begin[0]) * (b.end[1] - b.begin[1]) * (b.end[2] - b.begin[2]);
}

/* The first pixel of a window that is its maximum, `best`, or NaN. */
static inline npy_int64 winner(Windows w, GLOBAL T *image, T best, Box window)
{
    IN_BOX(window, i, j, k) {
        T item = image[FLAT(length, i, j, k)];
        if (item >= best || item != item)
            return FLAT(length, i, j, k);
    }
    return -1;
}

/* With `collects`, the item of `given` at the winner of each window. */
KERNEL pool(ARRAY(x), ARRAY(maxima), ARRAY(given), ARRAY(out), Windows w, npy_int64 maps, npy_int64 mode, npy_int64 collects)
{
    FOR_EACH(n, maps * VOLUME(count)) {
        npy_int64 first = n / VOLUME(count) * VOLUME(length), place = n % VOLUME(count);
        GLOBAL T *image = ITEMS(T, x) + first;
        Box window = window_at(w, 0, UNRAVEL(count, place));
        T result = mode == MAXIMUM && !collects ? -INFINITY : 0;
        if (collects) {
            npy_int64 pixel = winner(w, image, ITEMS(T, maxima)[n], window);
            result = pixel < 0 ? 0 : ITEMS(T, given)[first + pixel];
        } else {
            IN_BOX(window, i, j, k) {
                T value = image[FLAT(length, i, j, k)];
                result = mode != MAXIMUM ? result + value : value > result || value != value ? value : result;
            }
        }
        ITEMS(T, out)[n] = mode == MAXIMUM ? result : result / divisor(w, mode, UNRAVEL(count, place));
    }
}

KERNEL unpool(ARRAY(x), ARRAY(maxima), ARRAY(given), ARRAY(out), Windows w, npy_int64 maps, npy_int64 mode, npy_int64 unused)
{
    FOR_EACH(n, maps * VOLUME(length)) {
        npy_int64 first = n / VOLUME(length) * VOLUME(count), pixel = n % VOLUME(length);
        Box places = windows_over(w, UNRAVEL(length, pixel));
        T sum = 0;
        IN_BOX(places, i, j, k) {
            npy_int64 at = first + FLAT(count, i, j, k);
            if (mode != MAXIMUM)
                sum += ITEMS(T, given)[at] / divisor(w, mode, i, j, k);
            else if (winner(w, ITEMS(T, x) + n - pixel, ITEMS(T, maxima)[at], window_at(w, 0, i, j, k)) == pixel)
                sum += ITEMS(T, given)[at];
        }
        ITEMS(T, out)[n] = sum;
    }
}
