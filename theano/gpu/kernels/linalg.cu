/* What surrounds the libraries' factorisations. A stack is dense, and has `count` matrices, each
 * stored by columns unless its comment says otherwise. */
#ifdef __OPENCL_VERSION__
#define MEET barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define MEET BARRIER
#endif
#define REPORT(value) report(ITEMS(npy_int64, status), check, value)
#define EACH_OWN(i, count) for (npy_int64 i = THREAD; i < (count); i += THREADS)

/* Batched routines take the address of each matrix. */
KERNEL addresses(ARRAY(out), ARRAY(x), npy_int64 count, npy_int64 step)
{
    FOR_EACH(k, count)
        ITEMS(npy_uint64, out)[k] = (npy_uint64)AT(x, k * step);
}

KERNEL mirror(ARRAY(x), npy_int64 count, npy_int64 n, npy_int64 keeps_lower)
{
    FOR_EACH(item, count * n * n) {
        npy_int64 row = item % n, column = item / n % n;
        if (keeps_lower ? row < column : row > column)
            ITEMS(T, x)[item] = ITEMS(T, x)[item + (row - column) * (n - 1)];
    }
}

KERNEL clear_below(ARRAY(x), npy_int64 size, npy_int64 rows, npy_int64 columns)
{
    FOR_EACH(item, size)
        if (item % rows > item / rows % columns)
            ITEMS(T, x)[item] = 0;
}

KERNEL identity(ARRAY(x), npy_int64 count, npy_int64 n)
{
    FOR_EACH(item, count * n * n)
        ITEMS(T, x)[item] = item % n == item / n % n;
}

KERNEL check_diagonal(ARRAY(x), npy_int64 count, npy_int64 n, STATUS)
{
    FOR_EACH(i, count * n)
        if (ITEMS(T, x)[i * n + i % n] == 0)
            REPORT(0);
}

KERNEL check_finite(ARRAY(x), npy_int64 size, STATUS)
{
    FOR_EACH(i, size)
        if (!isfinite(ITEMS(T, x)[i]))
            REPORT(0);
}

KERNEL check_info(ARRAY(info), npy_int64 count, STATUS)
{
    FOR_EACH(k, count)
        if (ITEMS(int, info)[k])
            REPORT(ITEMS(int, info)[k]);
}

/* What is not finite in a triangle reaches the diagonal of its factor. A matrix that has failed
 * gets the `info` -1 if the `given` one is not finite. */
KERNEL judge_factor(ARRAY(x), ARRAY(info), npy_int64 count, npy_int64 n, ARRAY(given), Shape shape,
                    npy_int64 seeks_cause)
{
    FOR_EACH(k, count) {
        int found = ITEMS(int, info)[k];
        for (npy_int64 i = 0; i < n && !found; i++)
            found = isfinite(ITEMS(T, x)[(k * n + i) * n + i]) ? 0 : i + 1;
        for (npy_int64 i = 0; i < n * n && seeks_cause && found > 0; i++)
            found = isfinite(*(GLOBAL T *)AT(given, position(shape, k * n * n + i))) ? found : -1;
        ITEMS(int, info)[k] = found;
    }
}

KERNEL finish_factor(ARRAY(x), ARRAY(info), npy_int64 count, npy_int64 n)
{
    FOR_EACH(item, count * n * n)
        if (ITEMS(int, info)[item / (n * n)])
            ITEMS(T, x)[item] = __builtin_nan("");
        else if (item % n < item / n % n)
            ITEMS(T, x)[item] = 0;
}

/* A product is kept as a fraction and a power of two, so that only its end can overflow. */
static inline double times(double fraction, double factor, int *power)
{
    int first = 0, second = 0;
    fraction = frexp(fraction * frexp(factor, &first), &second);
    *power += isfinite(fraction) ? first + second : 0;
    return fraction;
}

/* `out` has a row each for the determinants, their signs, and the logarithms of their sizes. */
KERNEL determinant(ARRAY(lu), ARRAY(pivots), ARRAY(out), npy_int64 count, npy_int64 n)
{
    FOR_EACH(k, count) {
        double fraction = 1;
        int power = 0;
        for (npy_int64 i = 0; i < n; i++) {
            double pivot = ITEMS(T, lu)[(k * n + i) * n + i];
            fraction = times(fraction, ITEMS(int, pivots)[k * n + i] == i + 1 ? pivot : -pivot, &power);
        }
        /* Near 1, the logarithms of the two parts would cancel. */
        int own = power > -500 && power < 500 ? power : 0;
        ITEMS(T, out)[k] = fraction == 0 ? 0 : ldexp(fraction, power);
        ITEMS(T, out)[count + k] = fraction > 0 ? 1 : fraction < 0 ? -1 : fabs(fraction);
        ITEMS(T, out)[2 * count + k] = log(ldexp(fabs(fraction), own)) + (power - own) * 0.6931471805599453;
    }
}

/* Of the threads' `size` and `place`, leaves the greatest in the first of `sizes` and `places`. */
#define GREATEST(size, place)                                                                     \
    MEET;                                                                                         \
    sizes[THREAD] = size, places[THREAD] = place;                                                 \
    MEET;                                                                                         \
    for (npy_int64 t = 1; t < THREADS && THREAD == 0; t++)                                        \
        if (sizes[t] > sizes[0])                                                                  \
            sizes[0] = sizes[t], places[0] = places[t];                                           \
    MEET

/* A group makes the cofactors of one matrix, by rows, from the columns of its inverse in `x`.
 *
 * Where the determinant times the inverse will not do, as for a singular matrix, it inverts
 * `given`, by rows, with complete pivoting, and leaves out the division by the last pivot. */
KERNEL cofactors(ARRAY(x), ARRAY(determinants), ARRAY(given), Shape shape, ARRAY(space), ARRAY(orders),
                 npy_int64 n, double tiny)
{
    SHARED double sizes[256];
    SHARED npy_int64 places[256];
    GLOBAL T *out = ITEMS(T, x) + GROUP * n * n;
    GLOBAL double *m = ITEMS(double, space) + GROUP * n * n;
    GLOBAL int *rows = ITEMS(int, orders) + GROUP * 2 * n, *columns = rows + n;
    T whole = ITEMS(T, determinants)[GROUP];
    double size = !(fabs(whole) >= tiny), fraction = 1;
    int power = 0;
    EACH_OWN(i, n * n)
        size += !isfinite(out[i] *= whole);
    GREATEST(size, 0);
    npy_int64 order = sizes[0] == 0 ? 0 : n, last = n - 1;
    EACH_OWN(i, order * n)
        m[i] = *(GLOBAL T *)AT(given, position(shape, GROUP * n * n + i));
    EACH_OWN(i, order)
        rows[i] = columns[i] = i;
    for (npy_int64 k = 0; k < order - 1; k++) {
        npy_int64 place = k * n + k;
        size = 0;
        MEET;
        EACH_OWN(i, n * n)
            if (i / n >= k && i % n >= k && fabs(m[i]) > size)
                size = fabs(m[i]), place = i;
        GREATEST(size, place);
        npy_int64 row = places[0] / n, column = places[0] % n;
        double pivot = m[places[0]], held;
        fraction = times(fraction, (row == k) == (column == k) ? pivot : -pivot, &power);
        pivot = pivot == 0 ? 1 : pivot; /* then all the cofactors are zero */
        MEET;
        if (THREAD == 0) {
            int i = rows[k], j = columns[k];
            rows[k] = rows[row], rows[row] = i, columns[k] = columns[column], columns[column] = j;
        }
        EACH_OWN(j, n)
            held = m[k * n + j], m[k * n + j] = m[row * n + j], m[row * n + j] = held;
        MEET;
        EACH_OWN(i, n)
            held = m[i * n + column], m[i * n + column] = m[i * n + k], m[i * n + k] = held / pivot;
        MEET;
        EACH_OWN(i, n * n)
            if (i / n != k && i % n != k)
                m[i] -= m[i / n * n + k] * m[k * n + i % n];
        MEET;
        EACH_OWN(j, n)
            m[k * n + j] = (j == k ? 1 : -m[k * n + j]) / pivot;
    }
    MEET;
    EACH_OWN(item, order * n) {
        npy_int64 i = item / n, j = item % n;
        double down = i == last ? 1 : m[i * n + last], across = j == last ? 1 : -m[last * n + j];
        double inner = i == last || j == last ? 0 : m[n * n - 1] * m[item];
        out[rows[j] * n + columns[i]] = ldexp(fraction * (inner + down * across), power);
    }
}
