"""Convolution and pooling by their definitions, one place of the result at a time."""

import numpy as np


def _padding(border, span):
    border = {"valid": 0, "half": span // 2, "full": span - 1}.get(border, border)
    return border if isinstance(border, tuple) else (border, border)


def convolution(x, w, gradient, border, stride, dilation, flip, groups, unshared):
    """Return the result, its gradient ``gradient(shape)``, and the gradients of `x` and `w`."""
    ndim = x.ndim - 2
    spans = [(k - 1) * d + 1 for k, d in zip(w.shape[-ndim:], dilation)]
    borders = [border] * ndim if isinstance(border, str) else border
    pads = [_padding(b, span) for b, span in zip(borders, spans)]
    padded = np.pad(x.astype("float64"), [(0, 0), (0, 0), *pads])
    places = [len(range(0, n - span + 1, s)) for n, span, s in zip(padded.shape[2:], spans, stride)]
    y, gx, gw = np.zeros((len(x), len(w), *places)), np.zeros(padded.shape), np.zeros(w.shape)
    gy, turn = gradient(y.shape), [slice(None, None, -1 if flip else 1)] * ndim
    channels, filters, rest = x.shape[1] // groups, len(w) // groups, list(range(1, ndim + 2))
    for place in np.ndindex(*places):
        window = [slice(p * s, p * s + n, d) for p, s, n, d in zip(place, stride, spans, dilation)]
        for g in range(groups):
            ours = slice(g * filters, (g + 1) * filters)
            at_x = (slice(None), slice(g * channels, (g + 1) * channels), *window)
            at_w = (ours, *(place if unshared else ()), slice(None), *turn)
            at_y = (slice(None), ours, *place)
            y[at_y] = np.tensordot(padded[at_x], w[at_w], (rest, rest))
            gx[at_x] += np.tensordot(gy[at_y], w[at_w].astype("float64"), 1)
            gw[at_w] += np.tensordot(gy[at_y].T, padded[at_x], 1)
    inside = [slice(before, before + n) for (before, _), n in zip(pads, x.shape[2:])]
    return y, gy, gx[(..., *inside)], gw


def _starts(n, window, stride, pad, ignore_border):
    if ignore_border:
        return list(range(-pad, n + pad - window + 1, stride))
    return [s for s in range(0, n, stride) if s == 0 or s - stride + window < n]


def pooling(x, direction, gradient, window, stride, pad, ignore_border, mode):
    """Return the result, its gradient, that of `x`, and the derivative along `direction`."""
    ndim = len(window)
    lengths, axes = x.shape[-ndim:], tuple(range(-ndim, 0))
    starts = [_starts(*axis, ignore_border) for axis in zip(lengths, window, stride, pad)]
    y = np.zeros((*x.shape[:-ndim], *map(len, starts)))
    gy, gx, tangent = gradient(y.shape), np.zeros(x.shape), np.zeros(y.shape)
    for place in np.ndindex(*y.shape[-ndim:]):
        first = [options[k] for options, k in zip(starts, place)]
        at_x = (..., *(slice(max(s, 0), s + w) for s, w in zip(first, window)))
        at_y, patch = (..., *(slice(k, k + 1) for k in place)), x[at_x]
        if mode == "max":
            y[at_y] = patch.max(axes, keepdims=True)
            ties = (patch == y[at_y]).reshape(*x.shape[:-ndim], -1)
            weights = (ties & (ties.cumsum(-1) == 1)).reshape(patch.shape)
        else:
            with_pad = [min(w, n + p - s) for s, w, n, p in zip(first, window, lengths, pad)]
            sizes = {"sum": 1, "average_exc_pad": patch.shape[-ndim:], "average_inc_pad": with_pad}
            weights = 1 / np.prod(sizes[mode])
            y[at_y] = (patch * weights).sum(axes, keepdims=True)
        gx[at_x] += weights * gy[at_y]
        tangent[at_y] = (weights * direction[at_x]).sum(axes, keepdims=True)
    return y, gy, gx, tangent
