/* MRG31k3p, a thread for each stream. tensor/random/mrg31k3p.py describes it. */
#define M1 2147483647
#define M2 2147462579

KERNEL draw(ARRAY(states), ARRAY(out), npy_int64 streams, npy_int64 count, double scale)
{
    FOR_EACH(stream, streams) {
        GLOBAL npy_int32 *state = ITEMS(npy_int32, states) + 6 * stream;
        npy_uint64 a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5];
        for (npy_int64 i = stream; i < count; i += streams) {
            npy_uint64 first = ((b << 22) + 129 * c) % M1, second = ((d << 15) + 32769 * f) % M2;
            c = b, b = a, a = first, f = e, e = d, d = second;
            ITEMS(T, out)[i] = (T)(npy_int32)(first > second ? first - second : first + M1 - second) * (T)scale;
        }
        state[0] = a, state[1] = b, state[2] = c, state[3] = d, state[4] = e, state[5] = f;
    }
}
