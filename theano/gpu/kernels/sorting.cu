/* A bitonic sort of rows, each `padded` to a power of two. It orders pairs of a key and a position,
 * which all differ, so it is stable. */
#define TILE 1024

/* Keys are ordered as the items are, with NaN last, and both zeros equal. */
static inline npy_uint64 key_of(T x)
{
    const npy_uint64 sign = (npy_uint64)1 << 63;
    if ((T)0.5 == 0)
        return (T)-1 < 0 ? (npy_uint64)(npy_int64)x ^ sign : (npy_uint64)x;
    npy_uint64 bits = bits_of_double((double)x + 0.0);
    return x != x ? ~(npy_uint64)0 : bits & sign ? ~bits : bits | sign;
}

KERNEL make_keys(ARRAY(keys), ARRAY(order), npy_int64 total, npy_int64 padded, ARRAY(x), Shape shape,
                 npy_int64 length, npy_int64 descends)
{
    FOR_EACH(i, total) {
        npy_int64 k = i & (padded - 1);
        npy_uint64 key = ~(npy_uint64)0;
        if (k < length) {
            key = key_of(*(GLOBAL T *)AT(x, position(shape, i / padded * length + k)));
            key = descends ? ~key : key;
        }
        ITEMS(npy_uint64, keys)[i] = key;
        ITEMS(npy_int64, order)[i] = k;
    }
}

/* The lower of the two places that pair number p compares, `gap` apart. */
#define LOWER(p, gap) (2 * (p) - ((p) & ((gap) - 1)))
#define COMPARE(keys, order, a, b, ascends)                                                       \
    if ((keys[a] > keys[b] || (keys[a] == keys[b] && order[a] > order[b])) == (ascends)) {        \
        npy_uint64 key = keys[a];                                                                 \
        npy_int64 place = order[a];                                                               \
        keys[a] = keys[b], order[a] = order[b], keys[b] = key, order[b] = place;                  \
    }

/* One round of merging runs into those of `size`. */
KERNEL merge_far(ARRAY(keys), ARRAY(order), npy_int64 total, npy_int64 padded, npy_int64 size, npy_int64 gap)
{
    GLOBAL npy_uint64 *k = ITEMS(npy_uint64, keys);
    GLOBAL npy_int64 *o = ITEMS(npy_int64, order);
    FOR_EACH(p, total / 2) {
        npy_int64 a = LOWER(p, gap);
        COMPARE(k, o, a, a + gap, !(a & size & (padded - 1)))
    }
}

/* All the rounds that stay within a tile, for the sizes from `first` to `last`. */
KERNEL merge_near(ARRAY(keys), ARRAY(order), npy_int64 total, npy_int64 padded, npy_int64 first, npy_int64 last)
{
    SHARED npy_uint64 k[TILE];
    SHARED npy_int64 o[TILE];
    npy_int64 start = GROUP * TILE, count = total - start < TILE ? total - start : TILE;
    for (npy_int64 i = THREAD; i < count; i += THREADS)
        k[i] = ITEMS(npy_uint64, keys)[start + i], o[i] = ITEMS(npy_int64, order)[start + i];
    for (npy_int64 size = first; size <= last; size *= 2)
        for (npy_int64 gap = (size < TILE ? size : TILE) / 2; gap; gap /= 2) {
            BARRIER;
            for (npy_int64 p = THREAD; p < count / 2; p += THREADS) {
                npy_int64 a = LOWER(p, gap);
                COMPARE(k, o, a, a + gap, !((start + a) & size & (padded - 1)))
            }
        }
    BARRIER;
    for (npy_int64 i = THREAD; i < count; i += THREADS)
        ITEMS(npy_int64, order)[start + i] = o[i], ITEMS(npy_uint64, keys)[start + i] = k[i];
}

/* The first `count` items of each row of x, in their `order`. */
KERNEL take(ARRAY(out), Shape to, ARRAY(order), npy_int64 padded, ARRAY(x), Shape from,
            npy_int64 length, npy_int64 count, npy_int64 total)
{
    FOR_EACH(i, total) {
        npy_int64 row = i / count, k = ITEMS(npy_int64, order)[row * padded + i % count];
        *(GLOBAL T *)AT(out, position(to, i)) = *(GLOBAL T *)AT(x, position(from, row * length + k));
    }
}
