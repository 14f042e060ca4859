/* Running sums or products along rows of `length` items. The lanes that share a part of a row are
 * `spread` threads apart. Given `starts`, a part goes on from the total of those before it.
 * With `only_totals`, `out` gets a total for each part instead. */
#define COMBINED(a, b) (multiplies ? (a) * (b) : (a) + (b))

KERNEL sweep(ARRAY(x), Shape x_rows, npy_int64 x_step, ARRAY(out), Shape out_rows, npy_int64 out_step,
             ARRAY(starts), npy_int64 rows, npy_int64 length, npy_int64 lanes, npy_int64 spread,
             npy_int64 parts, npy_int64 multiplies, npy_int64 only_totals)
{
    SHARED T tile[256];
    npy_int64 team = THREAD / spread, lane = team % lanes, part = GROUP % parts;
    npy_int64 row = GROUP / parts * (THREADS / lanes) + THREAD % spread + team / lanes * spread;
    npy_int64 each = ((length + parts - 1) / parts + lanes - 1) / lanes * lanes;
    npy_int64 from = position(x_rows, row), to = position(out_rows, row);
    const T neutral = multiplies ? 1 : (T)0.5 == 0 ? 0 : -(T)0;
    T total = part && !only_totals && row < rows ? ITEMS(T, starts)[row * parts + part - 1] : neutral;
    for (npy_int64 first = 0; first < each; first += lanes) {
        npy_int64 i = part * each + first + lane;
        int is_active = row < rows && i < length;
        T value = is_active ? *(GLOBAL T *)AT(x, from + i * x_step) : neutral;
        for (npy_int64 gap = 1; gap < lanes; gap *= 2) {
            tile[THREAD] = value;
            BARRIER;
            value = lane >= gap ? COMBINED(tile[THREAD - gap * spread], value) : value;
            BARRIER;
        }
        value = COMBINED(total, value);
        if (is_active && !only_totals)
            *(GLOBAL T *)AT(out, to + i * out_step) = value;
        tile[THREAD] = value;
        BARRIER;
        total = tile[THREAD + (lanes - 1 - lane) * spread];
        BARRIER;
    }
    if (only_totals && row < rows && lane == 0)
        *(GLOBAL T *)AT(out, to + part * out_step) = total;
}
