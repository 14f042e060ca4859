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

static inline T divisor(Windows w, npy_int64 place, npy_int64 mode)
{
    npy_int64 size = 1;
    for (int d = 2; d >= 0 && mode != SUM; d--) {
        Axis a = w.axes[d];
        npy_int64 margin = mode == AVERAGE_WITH_PADDING ? a.pad : 0;
        npy_int64 begin = place % a.count * a.stride - a.pad, end = begin + a.window;
        size *= (end < a.length + margin ? end : a.length + margin) - (begin > -margin ? begin : -margin);
        place /= a.count;
    }
    return size;
}

static inline int wins(T item, T best)
{
    return item >= best || item != item;
}

/* With `collects`, the item of `given` at the first winner of each window. */
KERNEL pool(ARRAY(x), ARRAY(maxima), ARRAY(given), ARRAY(out), Windows w, npy_int64 maps, npy_int64 mode, npy_int64 collects)
{
    npy_int64 places = VOLUME(count);
    FOR_EACH(i, maps * places) {
        T result = mode == MAXIMUM && !collects ? -INFINITY : 0;
        for (npy_int64 tap = 0; tap < VOLUME(window); tap++) {
            npy_int64 pixel = pixel_of(w, i % places, tap), at = i / places * VOLUME(length) + pixel;
            if (pixel < 0)
                continue;
            T value = ITEMS(T, x)[at];
            if (!collects)
                result = mode != MAXIMUM ? result + value : value > result || value != value ? value : result;
            else if (wins(value, ITEMS(T, maxima)[i])) {
                result = ITEMS(T, given)[at];
                break;
            }
        }
        ITEMS(T, out)[i] = mode == MAXIMUM ? result : result / divisor(w, i % places, mode);
    }
}

KERNEL unpool(ARRAY(x), ARRAY(maxima), ARRAY(given), ARRAY(out), Windows w, npy_int64 maps, npy_int64 mode, npy_int64 unused)
{
    npy_int64 pixels = VOLUME(length);
    FOR_EACH(i, maps * pixels) {
        T sum = 0;
        for (npy_int64 tap = 0; tap < VOLUME(window); tap++) {
            npy_int64 place = place_of(w, i % pixels, tap), at = i / pixels * VOLUME(count) + place;
            if (place >= 0 && mode != MAXIMUM)
                sum += ITEMS(T, given)[at] / divisor(w, place, mode);
            else if (place >= 0 && wins(ITEMS(T, x)[i], ITEMS(T, maxima)[at])) {
                int is_first = 1;
                for (npy_int64 earlier = tap - 1; is_first && earlier >= 0; earlier--) {
                    npy_int64 pixel = pixel_of(w, place, earlier);
                    is_first = pixel < 0 || !wins(ITEMS(T, x)[i - i % pixels + pixel], ITEMS(T, maxima)[at]);
                }
                sum += is_first ? ITEMS(T, given)[at] : 0;
            }
        }
        ITEMS(T, out)[i] = sum;
    }
}
