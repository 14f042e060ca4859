/* Indexing by arrays. `offsets` has, for each place that the arrays select, its position in x; from
 * there, `rest` lays out the axes that are not indexed by arrays. `other` has the axes of both. */

KERNEL add_offsets(ARRAY(offsets), ARRAY(index), Shape shape, npy_int64 count, npy_int64 length,
                   npy_int64 wrap, npy_int64 step, ARRAY(status))
{
    FOR_EACH(i, count) {
        npy_int64 given = *(GLOBAL npy_int64 *)AT(index, position(shape, i));
        npy_int64 value = given < 0 ? given + wrap : given;
        if (value < 0 || value >= length) {
            ITEMS(npy_int64, status)[0] = 1;
            ITEMS(npy_int64, status)[1] = given;
        } else {
            ITEMS(npy_int64, offsets)[i] += value * step;
        }
    }
}

KERNEL gather(ARRAY(x), Shape rest, ARRAY(other), Shape both, ARRAY(offsets), npy_int64 count, npy_int64 width)
{
    FOR_EACH(i, count * width)
        *(GLOBAL T *)AT(other, position(both, i)) =
            *(GLOBAL T *)AT(x, ITEMS(npy_int64, offsets)[i / width] + position(rest, i % width));
}

/* Each item of x belongs to one thread, which takes its updates in order. So repeated indices need
 * no atomics, and the result is the same in every run. */
KERNEL scatter(ARRAY(x), Shape rest, ARRAY(other), Shape both, ARRAY(offsets), npy_int64 count,
               npy_int64 width, npy_int64 owners, npy_int64 sets)
{
    FOR_EACH(id, width * owners) {
        npy_int64 column = id % width, within = position(rest, column);
        for (npy_int64 p = 0; p < count; p++) {
            npy_int64 offset = ITEMS(npy_int64, offsets)[p];
            if ((((npy_uint64)offset * 2654435761u >> 24) & (owners - 1)) != id / width)
                continue;
            GLOBAL T *item = (GLOBAL T *)AT(x, offset + within);
            T value = *(GLOBAL T *)AT(other, position(both, p * width + column));
            *item = sets ? value : *item + value;
        }
    }
}

/* The first NaN, or else the first of the best, along an axis of `length` items `step` bytes apart. */
KERNEL argmax(ARRAY(x), Shape rest, ARRAY(out), npy_int64 count, npy_int64 length, npy_int64 step, npy_int64 smallest)
{
    FOR_EACH(i, count) {
        npy_int64 start = position(rest, i), found = 0;
        T best = *(GLOBAL T *)AT(x, start);
        for (npy_int64 k = 1; k < length && best == best; k++) {
            T value = *(GLOBAL T *)AT(x, start + k * step);
            if (value != value || (smallest ? value < best : value > best))
                best = value, found = k;
        }
        ITEMS(npy_int64, out)[i] = found;
    }
}

KERNEL arange(ARRAY(out), npy_int64 count, npy_int64 start, npy_int64 step)
{
    FOR_EACH(i, count) ITEMS(T, out)[i] = (T)(start + i * step);
}
