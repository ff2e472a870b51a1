"""Prints the lines of tests/conformance/conformance.cc, from Python."""

import dynet_lite as dy
import numpy as np

R, C, B = 3, 4, 2
state = 0


def reseed(name):
    global state
    state = R
    for letter in name:
        state = (state * 31 + ord(letter)) % 2**32


def numbers(count, low=-1, high=1):
    global state
    values = []
    for _ in range(count):
        state = (state * 1664525 + 1013904223) % 2**32
        values.append(low + (high - low) * (state >> 8) / 2**24)
    return np.array(values)


def ids(count, limit):
    return [(i * i + 1) % limit for i in range(count)]


def size(dim):
    return int(np.prod(dim[0])) * dim[1]


def show(name, values, dim=None):
    axes, batch = dim or (values.shape, 1)
    shape = ",".join(map(str, axes)) + (f"X{batch}" if batch > 1 else "")
    print(name, f"{{{shape}}}", *values.ravel("F"))


def weighted_sum(y):
    weights = dy.inputTensorTranspose(numbers(size(y.dim())), *y.dim())
    return dy.sum_batches(dy.sum_elems(dy.cmult(y, weights)))


def op(name, dims, function, low=-1, high=1):
    reseed(name)
    model = dy.Model()
    dy.renew_cg()
    ys = []
    for _ in range(2):
        parameters = [model.parameters_from_numpy(numbers(size(dim), low, high)) for dim in dims]
        ys.append(function(*(dy.reshape(p * 1, *dim) for p, dim in zip(parameters, dims))))
    loss = weighted_sum(ys[0]) + weighted_sum(ys[1])
    loss.forward()
    show(f"{name}.value", ys[1].npvalue(), ys[1].dim())
    loss.backward()
    for i, p in enumerate(parameters):
        show(f"{name}.grad{i}", p.grad_as_array())


def listed(function):
    return lambda *xs: function(xs)


def ops():
    s, v, u, m, n, row, cube, square = (
        (axes, 1) for axes in [(1,), (R,), (C,), (R, C), (C, R), (1, C), (R, C, 2), (R, R)]
    )
    sb, vb, ub, mb, nb, cubeb = ((dim[0], B) for dim in [s, v, u, m, n, cube])
    for low, high, names in [
        (0.1, 3, "sqrt log"),
        (0.2, 4, "lgamma"),
        (1.1, 4, "acosh"),
        (-0.9, 0.9, "asin acos atanh"),
        (-3, 3, "abs erf atan sin cos sinh cosh tanh asinh exp square cube log_sigmoid logistic"),
        (-3, 3, "rectify elu selu silu softmax log_softmax"),
        (-1, 1, "tan sum_elems mean_elems std_elems sum_batches mean_batches std_batches"),
        (-1, 1, "transpose squared_norm l2_norm flip_gradient"),
    ]:
        for name in names.split():
            op(name, [mb], getattr(dy, name), low, high)
    op("softsign", [v], dy.softsign, -3, 3)
    op("sum_rows", [mb], lambda x: dy.sum_dim(x, [0]))
    op("sum_cols", [mb], lambda x: dy.sum_dim(x, [1]))
    op("average_cols", [mb], lambda x: dy.mean_dim(x, [1], False))
    op("scalar_arithmetic", [mb], lambda x: (2 - x) * 3 + 0.5 * (-x + 1) / 4 - 1)
    op("add", [mb, mb], lambda x, y: x + y)
    op("add_broadcast", [vb, row], lambda x, y: x + y)
    op("subtract_broadcast", [m, sb], lambda x, y: x - y)
    op("cmult_broadcast", [v, mb], dy.cmult)
    op("same_operand_twice", [mb], lambda x: dy.cmult(x, x) + x)
    op("cdiv_broadcast", [mb, row], dy.cdiv, 0.5, 2)
    op("pow", [m, s], dy.pow, 0.5, 2)
    op("min", [m, m], dy.bmin)
    op("max", [m, m], dy.bmax)
    op("colwise_add", [mb, v], dy.colwise_add)
    op("matmul", [m, n], lambda x, y: x * y)
    op("matmul_right_batch", [m, ub], lambda x, y: x * y)
    op("matmul_left_batch", [mb, n], lambda x, y: x * y)
    op("matmul_both_batch", [mb, nb], lambda x, y: x * y)
    op("affine", [v, m, ub, square, v], listed(dy.affine_transform))
    op("affine_columns", [v, m, nb], listed(dy.affine_transform))
    op("dot_product", [vb, v], dy.dot_product)
    op("sum", [mb, m, mb], listed(dy.esum))
    op("average", [mb, mb, mb], listed(dy.average))
    op("logsumexp", [sb, sb, sb], listed(dy.logsumexp))
    op("logsumexp_dim", [mb], lambda x: dy.logsumexp_dim(x, 1))
    op("sum_dim", [cubeb], lambda x: dy.sum_dim(x, [0, 2]))
    op("sum_dim_batch", [cubeb], lambda x: dy.sum_dim(x, [1], True))
    op("mean_dim", [cubeb], lambda x: dy.mean_dim(x, [1], False))
    op("std_dim", [cubeb], lambda x: dy.std_dim(x, [1], False))
    op("moment_dim", [cubeb], lambda x: dy.moment_dim(x, [0], 3, False))
    op("moment_elems", [mb], lambda x: dy.moment_elems(x, 2))
    op("moment_batches", [mb], lambda x: dy.moment_batches(x, 2))
    op("cumsum", [mb], lambda x: dy.cumsum(x, 1))
    op("max_dim", [mb], lambda x: dy.max_dim(x, 1))
    op("min_dim", [mb], dy.min_dim)
    op("softmax_rows", [mb], lambda x: dy.softmax(x, 1))
    op("sparsemax", [v], dy.sparsemax)
    op("sparsemax_loss", [v], lambda x: dy.sparsemax_loss(x, [0, 2]))
    op("pickneglogsoftmax", [v], lambda x: dy.pickneglogsoftmax(x, 1))
    op("pickneglogsoftmax_batch", [vb], lambda x: dy.pickneglogsoftmax_batch(x, ids(B, R)))
    op("hinge", [vb], lambda x: dy.hinge_batch(x, ids(B, R), 0.5))
    op("hinge_dim", [m], lambda x: dy.hinge_dim(x, ids(C, R), 0, 0.5))
    op("squared_distance", [vb, v], dy.squared_distance)
    op("l1_distance", [v, v], dy.l1_distance)
    op("huber_distance", [v, v], lambda x, y: dy.huber_distance(x, y, 0.6))
    op("binary_log_loss", [v, v], dy.binary_log_loss, 0.1, 0.9)
    op("pairwise_rank_loss", [row, row], lambda x, y: dy.pairwise_rank_loss(x, y, 0.3))
    op("poisson_loss", [s], lambda x: dy.poisson_loss(x, 3))
    op("nobackprop", [mb], lambda x: dy.cmult(dy.nobackprop(x), x))
    op("scale_gradient", [mb], lambda x: dy.scale_gradient(x, 0.25))
    op("argmax", [vb], lambda x: dy.argmax(x, "straight_through_gradient"))
    op("round", [mb], lambda x: dy.round(x, "straight_through_gradient"), -3, 3)
    op("ceil", [mb], lambda x: dy.ceil(x, "zero_gradient"), -3, 3)
    op("floor", [mb], lambda x: dy.floor(x, "straight_through_gradient"), -3, 3)
    op("reshape_keeps_batch", [mb], lambda x: dy.reshape(x, (C, R)))
    op("transpose3", [cubeb], lambda x: dy.transpose(x, [2, 0, 1]))
    op("select_rows", [mb], lambda x: dy.select_rows(x, [2, 0, 2]))
    op("select_cols", [mb], lambda x: dy.select_cols(x, [1, 3, 1]))
    op("pick", [mb], lambda x: dy.pick(x, 1, 1))
    op("pick_batch", [mb], lambda x: dy.pick_batch(x, ids(B, R)))
    op("pick_range", [mb], lambda x: dy.pick_range(x, 1, 3, 1))
    op("pick_batch_elem", [mb], lambda x: dy.pick_batch_elem(x, 1))
    op("pick_batch_elems", [mb], lambda x: dy.pick_batch_elems(x, [1, 0, 1]))
    op("strided_select", [mb], lambda x: dy.strided_select(x, [2, 2], [0, 1], []))
    op("concatenate", [vb, u, ub], listed(dy.concatenate))
    op("concatenate_cols", [mb, vb], listed(dy.concatenate_cols))
    op("concatenate_to_batch", [mb, m], listed(dy.concatenate_to_batch))
    op("kmax_pooling", [mb], lambda x: dy.kmax_pooling(x, 2))
    op("fold_rows", [((2 * R, C), 1)], dy.fold_rows)
    op("filter1d_narrow", [m, ((R, 2, 3), 1)], dy.filter1d_narrow)
    op("circ_conv", [v, v], dy.circ_conv)
    op("circ_corr", [v, v], dy.circ_corr)
    picture, filters, two, three = ((R + 2, C + 2, 2), B), ((3, 2, 2, 3), 1), ((2,), 1), ((3,), 1)
    op("conv2d_valid", [picture, filters, three], lambda *xs: dy.conv2d_bias(*xs, [1, 2]))
    op("conv2d_same", [picture, filters], lambda x, f: dy.conv2d(x, f, [2, 1], False))
    op("maxpooling2d_valid", [picture], lambda x: dy.maxpooling2d(x, [2, 2], [2, 2]))
    op("maxpooling2d_same", [picture], lambda x: dy.maxpooling2d(x, [3, 3], [2, 2], False))
    op("contract3d_1d", [cube, two, m], dy.contract3d_1d_bias)
    op("contract3d_1d_1d", [cube, two, u], dy.contract3d_1d_1d)
    op("trace_of_product", [m, m], dy.trace_of_product)
    op("layer_norm", [vb, v, v], dy.layer_norm)
    op("weight_norm", [m, s], dy.weight_norm)
    op("inverse", [square], lambda x: dy.inverse(x + dy.inputTensor(np.eye(R) * (R + 1))))
    op("logdet", [square], lambda x: dy.logdet(x + dy.inputTensor(np.eye(R) * (R + 1))))


def rnn(name, kind):
    reseed(name)
    model = dy.Model()
    builder = kind(2, C, R, model)
    for p in model.parameters_list():
        p.set_value(numbers(size(p.dim()), -0.5, 0.5).reshape(p.shape(), order="F"))
    dy.renew_cg()
    inputs = [dy.inputTensorTranspose(numbers(C * B), C, B) for _ in range(4)]
    y = dy.concatenate(builder.initial_state().add_inputs(inputs)[-1].s())
    loss = weighted_sum(y)
    loss.forward()
    show(f"{name}.final_s", y.npvalue(), y.dim())
    loss.backward()
    for p in model.parameters_list():
        show(f"{name}.grad{p.name()}", p.grad_as_array())


def trainer(name, kind, *settings, weight_decay=0):
    reseed(name)
    model = dy.Model()
    model.set_weight_decay(weight_decay)
    w = model.parameters_from_numpy(numbers(R * C).reshape((R, C), order="F"))
    table = model.lookup_parameters_from_numpy(numbers(4 * C).reshape(4, C))
    optimizer = kind(model, *settings)
    for step in range(6):
        dy.renew_cg()
        (3 * dy.squared_norm(w * table[step % 3] - 1)).backward()
        optimizer.update()
    show(f"{name}.matrix", w.as_array())
    show(f"{name}.table", table.as_array().T)


ops()
rnn("simple_rnn", dy.SimpleRNNBuilder)
rnn("vanilla_lstm", dy.VanillaLSTMBuilder)
rnn("compact_lstm", dy.CompactVanillaLSTMBuilder)
rnn("coupled_lstm", dy.CoupledLSTMBuilder)
rnn("gru", dy.GRUBuilder)
trainer("sgd", dy.SimpleSGDTrainer)
trainer("sgd_weight_decay", dy.SimpleSGDTrainer, weight_decay=0.01)
trainer("cyclical_sgd", dy.CyclicalSGDTrainer)
trainer("momentum", dy.MomentumSGDTrainer)
trainer("adagrad", dy.AdagradTrainer)
trainer("adadelta", dy.AdadeltaTrainer)
trainer("rmsprop", dy.RMSPropTrainer, 0.1, 1e-20, 0.95)  # The defaults of C++.
trainer("adam", dy.AdamTrainer)
trainer("amsgrad", dy.AmsgradTrainer)
