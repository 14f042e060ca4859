/* Indexing by arrays. `offsets` has, for each place that the arrays select, its position in x; from
 * there, `rest` lays out the axes that are not indexed by arrays. `other` has the axes of both. */

KERNEL add_offsets(ARRAY(offsets), ARRAY(index), Shape shape, npy_int64 count, npy_int64 length,
                   npy_int64 wrap, npy_int64 step, npy_int64 adds, STATUS)
{
    FOR_EACH(i, count) {
        npy_int64 given = *(GLOBAL T *)AT(index, position(shape, i));
        npy_int64 value = given < 0 ? given + wrap : given;
        if (value < 0 || value >= length) {
            report(ITEMS(npy_int64, status), check, given);
            value = 0;
        }
        ITEMS(npy_int64, offsets)[i] = value * step + (adds ? ITEMS(npy_int64, offsets)[i] : 0);
    }
}

/* The offsets count units of `scale` bytes. */
KERNEL gather(ARRAY(x), Shape rest, ARRAY(other), Shape both, ARRAY(offsets), npy_int64 count,
              npy_int64 width, npy_int64 scale)
{
    FOR_EACH(i, count * width)
        *(GLOBAL T *)AT(other, position(both, i)) =
            *(GLOBAL T *)AT(x, ITEMS(npy_int64, offsets)[i / width] * scale + position(rest, i % width));
}

/* The first place that has an offset takes all the updates for it, in order. So repeated indices
 * need no atomics, and the result is the host's. If the offsets `are_sorted`, `order` says which
 * place each came from. */
KERNEL scatter(ARRAY(x), Shape rest, ARRAY(other), Shape both, ARRAY(offsets), npy_int64 count,
               npy_int64 width, ARRAY(order), npy_int64 are_sorted, npy_int64 sets, STATUS)
{
    if (check < 0 && ITEMS(npy_int64, status)[0])
        return;
#define PLACE(k) (are_sorted ? ITEMS(npy_int64, order)[k] : (k))
#define OFFSET(k) ITEMS(npy_int64, offsets)[PLACE(k)]
    FOR_EACH(i, count * width) {
        npy_int64 first = i / width, column = i % width, offset = OFFSET(first);
        int is_first = 1;
        for (npy_int64 k = are_sorted && first ? first - 1 : 0; k < first; k++)
            is_first &= OFFSET(k) != offset;
        if (!is_first)
            continue;
        GLOBAL T *item = (GLOBAL T *)AT(x, offset + position(rest, column));
        T total = *item;
        for (npy_int64 k = first; k < count; k++) {
            if (OFFSET(k) == offset) {
                T value = *(GLOBAL T *)AT(other, position(both, PLACE(k) * width + column));
                total = sets ? value : total + value;
            } else if (are_sorted) {
                break;
            }
        }
        *item = total;
    }
}

KERNEL require(ARRAY(condition), STATUS)
{
    FOR_EACH(i, 1)
        if (!*ITEMS(T, condition))
            report(ITEMS(npy_int64, status), check, 0);
}
