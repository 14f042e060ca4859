"""The steps of a cost, as text. Each gives a 4 by 4 matrix.

``<one|other>`` is a choice, and a line that begins with ``c`` also takes complex operands.
``{a}`` and ``{b}`` are earlier values; ``{p}`` and ``{q}`` are those moved away from zero and from
the negative axis, and ``{u}`` is inside the unit circle.
"""

import re

from theano.scalar.base import public_ops

PARAMETERS = """
  <x|y|x|y|z>
  <(LEVELS + s)|(LEVELS * s)|(0 * WEIGHTS + s)|(x * MASK)|x[[0, 0, 2, 2]]|(x + x.T)>
"""
COMPLEX_PARAMETERS = """
  <T.complex(x, y)|(x + 1j * s)|(LEVELS * 1j + y)|T.complex(x * MASK, z)|(LEVELS * s * (1 - 2j))>
"""

FAMILIES = {
    "arithmetic": """
c {a} <+|-|*> {b}
c {a} <+|-|*> <{b}[0]|{b}[:, 1:2].sum(1, keepdims=True)|s>
c <{a} / {q}|T.inv({p})|-{a}|T.sqr({a})|T.mul({a}, {b}, {a})|T.add({a}, {b}, {a})>
c <{p} ** T.sin({b})|{a} ** <0|1|2|3>|{p} ** <-1|0.5|-1.5>|2 ** T.sin({a})>
c <abs({a})|abs({a}) ** 2|T.real({a})|T.imag({a})|T.angle({p})|T.conj({a})>
  <T.complex({a}, {b})|T.complex_from_polar({a}, {b})|{a}.astype('complex128')|T.exp(1j * {a})>
  <({a} + 0.137) % {q}|({a} + 0.137) // {q} * {b}>
  {b} * T.<sgn|ceil|floor|trunc|round_half_to_even|round_half_away_from_zero>({a} + 0.137)
""",
    "function": """
c T.<exp|exp2|expm1|sin|cos|sinh|cosh|tanh>({a})
c T.<log|log2|log10|log1p|sqrt|arctan|arcsinh>({p})
c T.<tan|arcsin|arccos|arctanh>({u})
c <T.arccosh(1 + {p})|T.<arccosh|arcsinh|arcsin|arccos|arctanh|arctan>({a} <+|-> 2 + 0.77j)>
  <T.<arctan|arcsinh|deg2rad|rad2deg|erfcx>({u})|T.arctan2({a}, <|->{q})|T.erfinv({u})>
c <T.<erf|erfc|erfcx>({u})|T.gamma(1.5 + {u})|T.erfcx(3 + {u})>
  <T.<j0|j1|i0|i1>({u})|T.psi({p})>
c T.<jv|iv>(<0|1|2.5>, 1.5 + {u})
  <T.<gammaln|tri_gamma>({p})|T.erfcinv(1 + {u})|scalar_op('polygamma')(2, {p})>
  <T.<gammainc|gammaincc|gammal|gammau>(<1|2.5>, {p})|T.chi2sf({p}, <2|3>)>
  <T.logaddexp({a}, {b})|T.copysign({p}, <|->{q})|T.nextafter({a}, {b})>
  <scalar_op('log1mexp')(-{p})|T.log(1 - T.exp(-{p}))>
c <xlogx.xlogx({p})|xlogx.xlogy0({a}, {q})|xlogx.xlogy0(MASK, {q} * MASK)>
""",
    "choice": """
  T.<maximum|minimum|largest|smallest>({a}, <{b}|{a}.T|{a}[::-1]|0.5>)
  T.clip({a}, <-0.6|-{q}>, <0.7|{q}>)
c T.switch(T.<lt|le|gt|ge|eq|neq>(T.real({a}), 0.137), {a}, {b})
  T.switch(<T.and_|T.or_|T.xor>({a} > 0.137, <|~>({b} < 0.137)), {a}, {b})
  T.switch(<T.<isnan|isinf>({a})|T.Elemwise(theano.scalar.InRange(1, 0))({a}, 0.137, 0.9)>, 0, {a})
  fused({a}, {b})
c T.choose(GRID % 2, T.stack([{a}, {b}]))
""",
    "reduction": """
c {b} * {a}.<sum|mean|prod|var>(<0|1|None>, keepdims=True)
  {b} * {a}.<max|min>(<0|1|None>, keepdims=True)
  fit(<T.max_and_argmax({a}, <0|1|None>)[0]|T.ptp({a}, <0|1>)|{a}.reshape((2, 4, 2)).max((0, 2))>)
c fit(<{a}.std(<0|1|None>)|{a}.norm(<1|2|3|np.inf>, <0|1|None>)|{a}.var(0, ddof=1)>)
  <{b} * ({a} > 0.137).<all|any>(0)|{b}[{a}.<argmax|argmin>(0)]|{b}[T.argtopk(x[0], 4)]>
c T.<cumsum|cumprod>({a}, <0|1>)
c fit(<T.cumprod({u})|T.cumsum({a})|T.diff({a}, <1|2>, <0|1>)>)
""",
    "index": """
c <{a}[::-1]|{a}[:, ::-1]|{a}[[3, 0, 0, -2]]|{a}[:, [1, 1, 2, 0]]|{a}[GRID % 3, GRID % 4]>
c fit({a}[<1|1:3|::2, 1|-1, -1|None, 2:|[0, 0], [1, 1]|MASK.nonzero()>])
  fit(T.concatenate([{b}[0], {a}[({a} > 0.137).nonzero()]]))
c T.<set|inc>_subtensor({a}[<1|1:3|::2|[0, 2]|[3, 3]|:, [1, 1, 0]|[0, 0], [1, 1]>], s)
c T.<set|inc>_subtensor(({a} + {b})[<1:3|[0, 2]|[3, 3]|[[0], [0]], [0, 1, 2, 2]>], {b}[<0|:2>])
c <T.take({a}, [5, 1, 1, 0], <0|1>, 'wrap')|T.permute_row_elements({a}, [2, 0, 3, 1])>
c <fit(T.diagonal({a}, <0|1|-2>))|T.diag({a}[0])|T.<tril|triu>({a}, <0|1>)|{b} * T.trace({a})>
c <T.fill_diagonal({a}, s)|T.fill_diagonal_offset({a}, s, 1)|fit(T.compress([1, 0, 1], {a}, 0))>
  <T.sort({a}, <0|1>)|T.sort({a}, None).reshape((4, 4))|fit(T.topk({a}, <2|-3>, <0|1>))>
  fit(<extra_ops.Unique()({a}[0] + SPREAD.sum(0))|T.bincount([0, 2, 2, 1], {a}[0])>)
""",
    "shape": """
c <{a}.T|{a}.reshape((2, 8)).T.reshape((4, 4))|{a}.dimshuffle(1, 'x', 0)[:, 0]|T.roll({a}, 1, 1)>
c <T.concatenate([{a}[:1], {b}[1:]])|T.join(1, {a}[:, 2:], {b}[:, :0], {a}[:, 2:])>
c fit(<T.split({a}, [1, 3], 2, <0|1>)[<0|1>]|T.stack([{a}[0, 0], s, {b}[1, 2]])>)
c <T.tile({a}[:2, :2], (2, 2))|T.repeat({a}[:2], <2|[1, 3]>, 0)|T.alloc({a}[0], 4, 4)>
c <T.fill({a}, s)|T.specify_shape({a}, (4, 4))|T.addbroadcast({a}[:1], 0) * {b}|{a}.copy()>
c <T.opt.Assert()({a}, s < 9)|extra_ops.cpu_contiguous({a})|theano.compile.view_op({a})>
  <{a} * T.arange(s, s + 3.5)|{a} * T.<eye|tri>({a}.shape[0])|{a} / {b}.shape.sum()>
  {a} * T.tensor_from_scalar(theano.scalar.sin(T.scalar_from_tensor({b}[0, 0])))
  T.set_subtensor(T.AllocEmpty('float64')(4, 4)[:], {a})
  <theano.gradient.grad_scale({a}, 1)|theano.gradient.grad_clip({a}, -1e300, 1e300)>
  {a} * theano.gradient.<zero_grad|disconnected_grad|consider_constant>(T.sgn({b} + 0.137))
  <theano.compile.deep_copy_op({a})|doubleop.DoubleOp()({a})>
  theano.printing.Print(global_fn=lambda op, x: None)({a})
""",
    "product": """
c <T.dot({a}, {b})|{a} @ {b}|T.dot({a}.T, {a})|T.outer({a}[0], {b}[1])|{a} * T.dot({a}[0], {b}[1])>
c fit(<T.dot({a}, {b}[0])|T.dot({a}[0], {b})|T.batched_dot({a}, {b})|T.cov({a})>)
c fit(T.batched_dot({a}.reshape((2, 2, 4)), {b}.reshape((2, 4, 2))))
c <T.tensordot({a}, {b}, [[0], [1]])|slinalg.kron({a}[:2, :2], {b}[2:, 2:])>
c T.blas.Dot22()({a} + {b}, {a} - {b})
""",
    "linalg": """
c <nlinalg.<matrix_inverse|pinv>(tame({a}))|fit(nlinalg.pinv(tame({a})[:3]))|slinalg.expm({u})>
c <{b} * nlinalg.det({a})|nlinalg.matrix_power({a}, 3)|{b} * nlinalg.slogdet(tame({a}))[1]>
c slope(lambda m: nlinalg.det(m) * {b}, {a})
c slinalg.<solve|solve_lower_triangular|solve_upper_triangular>(tame({a}), {b})
c <slinalg.cholesky(definite({a}))|slinalg.Cholesky(lower=False)(definite({a}))>
  <slinalg.solve_symmetric(definite({a}), {b})|fit(slinalg.solve(tame({a}), {b}[0]))>
c {b} * nlinalg.eigh(definite({a}), '<L|U>')[0]
  (nlinalg.eigh(definite({a}), '<L|U>')[1] * 9) ** 2
  {b} * slinalg.eigvalsh(definite({a}), definite({b}) + 20 * np.eye(4))
c {b} * <nlinalg.svd(tame({a}), compute_uv=False)|nlinalg.norm(tame({a}), <'fro'|1|2>)>
  <nlinalg.TensorInv(1)(tame({a}))|fit(nlinalg.TensorSolve()(tame({a}), {b}[0]))>
  <slinalg.solve(psd(definite({a})), {b})|slinalg.ExpmGrad()({u}, {b})>
  slinalg.CholeskyGrad()(definite({a}), slinalg.cholesky(definite({a})), {b})
  nlinalg.EighGrad()(definite({a}), *nlinalg.eigh(definite({a})), {b}[0], {b})
  slinalg.EigvalshGrad()(definite({a}), definite({b}) + 20 * np.eye(4), {b}[0])[<0|1>]
  <nlinalg.qr(tame({a}))[<0|1>]|nlinalg.qr(tame({a}), 'r')|nlinalg.svd(tame({a}), False)[<0|2>]>
  <{b} * (nlinalg.eig(tame({a}))[0] ** 2).sum()|nlinalg.lstsq()(tame({a}), {b}, -1)[0]>
""",
    "fft": """
  fit(fft.rfft(<{a}|{a}[:, :3]|{a}.reshape((1, 4, 4))>, <None|'ortho'>))
c fit(fourier({a}, <None|3|6>, <0|1>))
  fit(fft.irfft({a}.reshape(<(2, 4, 2)|(1, 2, 4, 2)>), <None|'ortho'>, <False|True>))
""",
    "nnet": """
  nnet.<sigmoid|softplus|softsign|relu|elu|selu|hard_sigmoid|softmax|logsoftmax>({a})
  <nnet.relu({a}, <0.1|s>)|T.log(nnet.<softmax|sigmoid>({a}))|nnet.softmax_with_bias({a}, {b}[0])>
  <nnet.binary_crossentropy(nnet.sigmoid({u}), {b})|nnet.sigmoid_binary_crossentropy({a}, {b})>
  fit(nnet.categorical_crossentropy(nnet.softmax({u}), <{b}|np.array([0, 3, 3, 1])>))
  fit(<nnet.crossentropy_softmax_1hot({a}, [0, 3, 3, 1])[0]|T.log(T.exp({u}).sum(<0|1>))>)
  bn.batch_normalization_train({a}, {b}[:1], {b}[1:2], epsilon=0.1)[0]
  fit(ctc.ctc({a}.reshape((4, 1, 4)), np.int32([[1, <1|2>]]), np.int32([4])))
  fit(blocksparse.sparse_block_dot(kernels({a}, 2), {b}[None, :2, :2], [[1, 1]], y[:2, :2], [[0]]))
  fit(neighbours.images2neibs(image({a}), (2, 2), <(2, 2)|(1, 2)>))
""",
    "convolution": """
c fit(nnet.conv2d(image({a}), kernels({b}), border_mode=<'valid'|'full'|'half'|(1, 0)>))
  fit(nnet.conv2d(image({a}, 2), kernels({b}, 2), subsample=(1, <1|2>), filter_flip=<True|False>))
  fit(nnet.conv2d(image({a}), kernels({b}), filter_dilation=(2, 1)))
  fit(nnet.conv2d(image({a}, 2), kernels({b}), num_groups=2))
  fit(nnet.conv2d_transpose(image({a}, 2), kernels({b}, 2), (1, 2, 3, 5)))
  fit(nnet.conv3d(volume({a}), {b}.reshape((2, 1, 2, 2, 2)), border_mode='<valid|full>'))
  fit(abstract_conv.bilinear_upsampling(image({a}), 2, batch_size=1, num_input_channels=1))
""",
    "pooling": """
  fit(pool.pool_2d({a}, (2, <2|3>), <True|False>, mode='<max|max|sum|average_exc_pad>'))
  fit(pool.pool_2d({a}, (3, 2), True, (1, 2), (1, 1), '<max|average_inc_pad|average_exc_pad>'))
  fit(pool.pool_3d(volume({a}), (2, 2, 2), True, mode='<max|sum>'))
  slope(lambda n: slope(lambda m: fit(pool.pool_2d(m, (2, 2), True) ** 2), n), {a})
""",
    # A structured op moves stored items only, so its operands are kept away from zero.
    "sparse": """
c (<csr|csc>({a}) <+|-|*> <csr|csc>({b})).toarray()
c (csr({a}) * s - csr({a} * s * KEPT)).toarray()
  (csr(LEVELS * s) - csr(LEVELS * 0.75)).toarray() * {a}
c <csr({a}) + {b}|<(csc({a}) * {b})|(-csr({a})).T|S.csr_from_dense({a})>.toarray()>
c S.<dot(<csr({a}), {b}|{a}, csc({b})|csr({a}), csc({b})>)|structured_dot(csr({p}), {b})>
c S.<true_dot(csr({a}), csr({b}))|sampling_dot({a}, {b}, csr({p}))>.toarray()
c S.<mul_s_v|structured_add_s_v|row_scale|col_scale>(csc({p}), {b}[0]).toarray()
c <fit(S.sp_sum(csr({a}), <None|0|1>))|fit(S.diag(csc({a})))|S.square_diagonal({a}[0]).toarray()>
  S.<sin|tanh|sqr|log1p|structured_exp|structured_log|structured_sigmoid>(csr({p})).toarray()
  <S.sqrt(S.csr_from_dense({p})).toarray()|fit(S.csm_properties(csr({p}))[0])>
  slope(lambda t: fit(S.sp_sum(csr(t), 0, <True|False>)), {p})
c S.<remove0|ensure_sorted_indices|clean|conj|zcast|sp_zeros_like>(csr({a})).toarray()
c fit(S.<hstack|vstack>([csr({a}), csc({b})], '<csr|csc>').toarray())
c fit(<csr({a})[1:, :3].toarray()|csr({a})[3, 1]|S.get_item_list(csr({a}), [3, 0, 0]).toarray()>)
c fit(<S.get_item_2lists(csr({a}), [0, 0, 3], [2, 2, 1])|S.csm_data(csr({p}))>)
c S.CSR({a}[0], np.int32([2, 0, <0|1>, 3]), np.int32([0, 3, 3, 3, 4]), np.int32([4, 4])).toarray()
  S.<add_s_s_data(csr({p}), csr({q}))|construct_sparse_from_list({a}, {b}[:2], [1, 1])>.toarray()
  S.reformatted(S.reformatted(csr({a}), 'bsr'), 'csc').toarray()
  {a} * S.<gt|neq>(csr({p}), csr({q} + 0.137)).toarray()
""",
    "control": """
c ifelse(<s > 0|s < 0>, {a} * {b}, {a} - {b})
c packed(lambda m, n: <m * n|T.dot(m, n)|T.exp(m) + m[::-1] * n>, {u}, {b}, inline=<True|False>)
c recompute(lambda m, n: <m * n|T.dot(T.exp(m), n)>)({u}, {b})
c scan(lambda row, h, w: T.sin(T.dot(h, w) / 9) * row, {u}, {u}[0], {u}.T<|, go_backwards=True>)
c scan(lambda row, w: <row * w[0]|T.dot(w, row)|row * s>, {a}, None, {b})
  fit(scan(lambda row, other: row * other, [{a}, {b}[1:]]))
  slope(lambda m: plus_earlier(scan(lambda row, h: T.sin(row * h), m, {b}[0])), {a})
  scan(lambda row, h: T.<maximum|add>(row, h), {a}, {b}[0])
  History()({b}[0], {a})[:4]
  scan(lambda h, g: h * T.cos(g), None, dict(initial={a}[:2], taps=[-2, -1]), n_steps=4)
  fit(scan(lambda r, h: (h * r, theano.scan_module.until(h.size > 0)), {a}, {b}[0]))
""",
}
# A new elementwise function of one operand is drawn without being named above.
_WORDS = set(re.findall(r"\w+", " ".join(FAMILIES.values())))
_UNNAMED = sorted(
    {name for name, op in public_ops.items() if op.nin == 1 and "f" in op.kinds} - _WORDS
)
FAMILIES["function"] += f"  T.<{'|'.join(_UNNAMED)}>({{p}})\n"

#: Infinite or NaN, or with such a slope, in the first row of ``{k}``.
SINGULAR = """
  <T.<log|sqrt|inv|log2|gammaln>({k})|{b} / {k}|{k} ** <0.5|-1|s>|T.sqrt({k} - 0.25)>
  <T.arccosh({k} + 1)|{k} * T.log({k})|T.exp({u} + 800 * (1 - KEPT))|T.arctan2({k}, KEPT)>
"""
#: What may stand between a singular value ``{v}`` and the op that leaves its first row out.
BETWEEN = """
  <{v}|{v}|{v} * {b}|T.sin({v})|{v} + {b}[0]|{v}[:, ::-1]|{v}.T.reshape((4, 4)).T|abs({v})>
  <{b} * {v}.<sum|mean|max|min|prod|var|std>(1, keepdims=True)|T.<cumsum|cumprod>({v}, 1)>
  <T.concatenate([{v}[:, :2], {b}[:, 2:]], 1)|{v}[:, [0, 0, 1, 3]]>
  <T.maximum({v}, {b})|T.switch(MASK + 1 - KEPT, {v}, {b})|T.clip({v}, -1e3, np.inf)>
"""
LEAVING_OUT = """
  <T.switch(KEPT, {v}, <0|{b}>)|T.switch(KEPT < 1, {b}, {v})|T.set_subtensor({v}[<0|:1|[0]>], s)>
  <{v}[[1, 2, 3, 3]]|fit({v}[<1:|2|KEPT.nonzero()|[1, 3], [0, 0]|:0:-2>])>
  <fit(T.split({v}, [1, 3], 2)[1])|fit(T.diagonal({v}, -1))|T.tril({v}, -1)>
"""
