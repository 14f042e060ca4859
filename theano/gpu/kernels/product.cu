/* z = alpha x y + beta z, for each of a batch of matrices with any strides, which count items.
 * A group of 16 by 16 threads computes a tile of 64 by 64. */
#define TILE 64
#define DEPTH 16

KERNEL product(ARRAY(x), npy_int64 x_next, npy_int64 x_down, npy_int64 x_right,
               ARRAY(y), npy_int64 y_next, npy_int64 y_down, npy_int64 y_right,
               ARRAY(z), npy_int64 z_next, npy_int64 z_down, npy_int64 z_right,
               npy_int64 m, npy_int64 n, npy_int64 k, WIDE wide_alpha, WIDE wide_beta)
{
    const T alpha = wide_alpha, beta = wide_beta;
    SHARED T left[DEPTH][TILE + 1], right[DEPTH][TILE + 1];
    npy_int64 across = (n + TILE - 1) / TILE, down = (m + TILE - 1) / TILE;
    npy_int64 matrix = GROUP / (across * down);
    npy_int64 row = GROUP / across % down * TILE, column = GROUP % across * TILE;
    int u = THREAD / 16, v = THREAD % 16;
    T sums[4][4] = {{0}};
    for (npy_int64 t = 0; t < k; t += DEPTH) {
        for (int q = 0; q < 4; q++) {
            npy_int64 i = row + u + 16 * q, j = column + v + 16 * q;
            left[v][u + 16 * q] = i < m && t + v < k ? ITEMS(T, x)[matrix * x_next + i * x_down + (t + v) * x_right] : 0;
            right[u][v + 16 * q] = j < n && t + u < k ? ITEMS(T, y)[matrix * y_next + (t + u) * y_down + j * y_right] : 0;
        }
        BARRIER;
        for (int s = 0; s < DEPTH; s++)
            for (int p = 0; p < 4; p++)
                for (int q = 0; q < 4; q++)
                    sums[p][q] = MAD(left[s][u + 16 * p], right[s][v + 16 * q], sums[p][q]);
        BARRIER;
    }
    for (int p = 0; p < 4; p++)
        for (int q = 0; q < 4; q++) {
            npy_int64 i = row + u + 16 * p, j = column + v + 16 * q;
            if (i < m && j < n) {
                GLOBAL T *out = ITEMS(T, z) + matrix * z_next + i * z_down + j * z_right;
                *out = beta == 0 ? alpha * sums[p][q] : alpha * sums[p][q] + beta * *out;
            }
        }
}
