"""LAPACK stands in for cuSOLVER, and for the routines of cuBLAS that solve systems."""

import numpy as np
import scipy.linalg

from theano.tests.gpu.stand_in.memory import at

WORKSPACE = 40
# The positions, in the calls below, of the matrices whose addresses a batched routine gets.
_ADDRESSES = {"getrf": [2], "getrs": [3, 6], "potrf": [2], "trsm": [7, 9]}


def run(letter, name, suffix, *arguments):
    """Compute a routine, which is given what follows the handle. Return the status."""
    routines = Routines({"S": "f", "D": "d"}[letter])
    if suffix == "_bufferSize":
        arguments[-1][0] = WORKSPACE
    elif suffix != "Batched":
        getattr(routines, name)(*arguments)
    for k in range(arguments[-1] if suffix == "Batched" else 0):
        given = list(arguments[:-1])
        if name == "getrf":
            n, a, lda, pivots, info = given
            given = [n, n, a, lda, None, pivots + k * n, info + k]
        elif name == "getrs":
            given[5] += k * given[1]
        elif name == "potrf":
            given[-1:] = None, WORKSPACE, given[-1] + k
        for position in _ADDRESSES[name]:
            given[position] = given[position][k]
        getattr(routines, name)(*given)
    return 0


class Routines:
    def __init__(self, dtype):
        self.dtype = dtype

    def lapack(self, name):
        return scipy.linalg.get_lapack_funcs(name, dtype=np.dtype(self.dtype))

    def matrix(self, pointer, rows, columns, leading):
        assert leading >= rows > 0 and columns > 0
        return at(pointer, self.dtype, (rows, columns), (1, leading))

    def vector(self, pointer, length):
        return at(pointer, self.dtype, [length])

    def spoil(self, space, size=WORKSPACE):
        assert size >= WORKSPACE
        if space is not None:
            self.vector(space, WORKSPACE)[...] = np.nan

    def getrf(self, m, n, a, lda, space, pivots, info):
        self.spoil(space)
        a = self.matrix(a, m, n, lda)
        a[...], rows, info[0] = self.lapack("getrf")(a)
        at(pivots, "int32", [n])[...] = rows + 1

    def getrs(self, transposes, n, columns, a, lda, pivots, b, ldb, info):
        a, b = self.matrix(a, n, n, lda), self.matrix(b, n, columns, ldb)
        b[...], info[0] = self.lapack("getrs")(a, at(pivots, "int32", [n]) - 1, b, transposes)

    def trsm(self, right, upper, transposes, unit, m, n, alpha, a, lda, b, ldb):
        a, b = self.matrix(a, m, m, lda), self.matrix(b, m, n, ldb)
        solve = scipy.linalg.get_blas_funcs("trsm", dtype=a.dtype)
        b[...] = solve(alpha[0], a, b, side=right, lower=not upper, trans_a=transposes, diag=unit)

    def potrf(self, upper, n, a, lda, space, size, info):
        self.spoil(space, size)
        a = self.matrix(a, n, n, lda)
        factor, info[0] = self.lapack("potrf")(a, not upper)
        is_written = np.tri(n, dtype=bool).T if upper else np.tri(n, dtype=bool)
        a[...] = np.where(is_written, factor, 99)  # the other triangle is its workspace

    def syevd(self, has_vectors, upper, n, a, lda, values, space, size, info):
        self.spoil(space, size)
        a, values = self.matrix(a, n, n, lda), self.vector(values, n)
        values[...], a[...], info[0] = self.lapack("syevd")(a, has_vectors, not upper)

    def geqrf(self, m, n, a, lda, scales, space, size, info):
        self.spoil(space, size)
        a, scales = self.matrix(a, m, n, lda), self.vector(scales, min(m, n))
        a[...], scales[...], _, info[0] = self.lapack("geqrf")(a)

    def orgqr(self, m, n, k, a, lda, scales, space, size, info):
        assert m >= n >= k
        self.spoil(space, size)
        a = self.matrix(a, m, n, lda)
        a[...], _, info[0] = self.lapack("orgqr")(a, self.vector(scales, k))

    def gesvd(self, job, job_vt, m, n, a, lda, values, u, ldu, vt, ldvt, space, size, _, info):
        assert m >= n and chr(job) + chr(job_vt) in ("NN", "AA", "SA")
        self.spoil(space, size)
        a, is_full = self.matrix(a, m, n, lda), chr(job) == "A"
        left, s, right, info[0] = self.lapack("gesvd")(np.nan_to_num(a), 1, is_full)
        self.vector(values, n)[...], a[...] = s, np.nan
        if chr(job) != "N":
            self.matrix(u, m, m if is_full else n, ldu)[...] = left
            self.matrix(vt, n, n, ldvt)[...] = right
