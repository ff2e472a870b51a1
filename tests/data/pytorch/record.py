"""Records what PyTorch's layers and distributions give, for the tests in tests/nn.

Run it in this folder, with the packages torch and safetensors. It writes:
- weights.safetensors, the state dict of all the layers;
- after.safetensors, with the same keys: each parameter's gradient and each updated statistic;
- values.safetensors, with each call's arguments, result and their gradients, in our order;
- distributions.txt, with a line for each call: its name, arguments, result and slopes.
"""

import itertools
import math

import torch
from safetensors.torch import save_file
from torch import distributions, nn
from torch.nn import functional

BATCH = 2
values = {}


class Noisy(nn.Module):
    """The parameters of a layer whose weights have a mean and a spread."""

    def __init__(self, spread):
        super().__init__()
        for name, shape in (("weight", (4, 3)), ("bias", (4,))):
            for part in ("mu", spread):
                self.register_parameter(f"{name}_{part}", nn.Parameter(torch.empty(shape)))


def make_layers():
    sequences = {"batch_first": True}
    return nn.ModuleDict({
        "linear": nn.Linear(3, 4),
        "unbiased": nn.Linear(3, 3, bias=False),
        "embedding": nn.Embedding(5, 3),
        "conv1d": nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2),
        "conv2d": nn.Conv2d(2, 3, (3, 2), stride=(2, 1), padding=(1, 2), dilation=(1, 2)),
        "square": nn.Conv2d(3, 3, 3, padding=1, bias=False),
        "depthwise": nn.Conv2d(3, 6, 2, groups=3),
        "up": nn.ConvTranspose2d(4, 2, (4, 3), 2, 1, output_padding=(0, 1), groups=2),
        "flat": nn.Linear(24, 2),
        "layer_norm": nn.LayerNorm(4),
        "rms_norm": nn.RMSNorm(4, eps=2**-23),
        "batch_norm1d": nn.BatchNorm1d(3),
        "batch_norm2d": nn.BatchNorm2d(3, eps=0.01, momentum=0.25),
        "evaluating": nn.BatchNorm2d(3).eval(),
        "lstm": nn.LSTM(3, 2, num_layers=2, bidirectional=True, **sequences),
        "gru": nn.GRU(3, 4, num_layers=2, **sequences),
        "attention": nn.MultiheadAttention(4, 2, **sequences),
        "post_norm": nn.TransformerEncoderLayer(4, 2, 5, dropout=0, **sequences),
        "pre_norm": nn.TransformerEncoderLayer(
            4, 1, 5, dropout=0, activation="gelu", norm_first=True, **sequences),
        "noisy": Noisy("sigma"),
        "bayesian": Noisy("rho"),
    }).double()


def in_our_order(tensor, channels_first):
    """Our first axis is the fastest, and is an image's rows or a sequence's features."""
    turned = tensor.transpose(-1, -2) if channels_first and tensor.dim() > 2 else tensor
    return turned.detach().flatten().float().contiguous()


def record(name, function, *shapes, channels_first=False):
    xs = [torch.randn(BATCH, *shape).double().requires_grad_() for shape in shapes]
    y = function(*xs)
    dy = torch.randn(y.shape).double()
    y.backward(dy)
    tensors = {"y": y, "dy": dy}
    for i, x in enumerate(xs):
        tensors |= {f"x{i}": x, f"dx{i}": x.grad}
    for key, tensor in tensors.items():
        values[f"{name}.{key}"] = in_our_order(tensor, channels_first)


def bayesian_kl(layer):
    def divergence(mu, rho):
        posterior = distributions.Normal(mu, functional.softplus(rho))
        return distributions.kl_divergence(posterior, distributions.Normal(0, 2)).sum()

    return divergence(layer.weight_mu, layer.weight_rho) + divergence(layer.bias_mu, layer.bias_rho)


def record_layers():
    torch.manual_seed(1)
    m = make_layers()
    for key, tensor in m.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.rand(tensor.shape) + (0.5 if key.endswith("var") else -0.5))
    m.float()
    save_file(m.state_dict(), "weights.safetensors")
    m.double()

    for name, shape in {"linear": (2, 5, 3), "unbiased": (3,), "layer_norm": (3, 4),
                        "rms_norm": (3, 4), "post_norm": (3, 4)}.items():
        record(name, m[name], shape)
    for name, shape in {"conv1d": (4, 7), "conv2d": (2, 5, 4), "square": (3, 4, 3),
                        "depthwise": (3, 3, 4), "up": (4, 3, 2), "batch_norm1d": (3, 4),
                        "batch_norm2d": (3, 2, 4), "evaluating": (3, 2, 4)}.items():
        record(name, m[name], shape, channels_first=True)
    record("flat", lambda x: m.flat(x.flatten(1)), (2, 3, 4), channels_first=True)
    record("unflat", lambda x: x.unflatten(1, (2, 3, 4)), (24,), channels_first=True)
    record("pool", lambda x: functional.avg_pool2d(x, 3, 2, 1), (2, 5, 4), channels_first=True)
    record("embedding", lambda: m.embedding(torch.tensor([[4, 0, 4], [1, 2, 0]])))
    record("lstm", lambda x: m.lstm(x)[0], (4, 3))
    record("gru", lambda x: m.gru(x)[0], (4, 3))
    mask = torch.tensor([[0, -math.inf, 0.5], [1, 0, -math.inf]]).double()
    record("attention", lambda *xs: m.attention(*xs, attn_mask=mask)[0], (2, 4), (3, 4), (3, 4))
    causal = nn.Transformer.generate_square_subsequent_mask(3).double()
    record("pre_norm", lambda x: m.pre_norm(x, causal), (3, 4))
    record("noisy", lambda x: functional.linear(x, m.noisy.weight_mu, m.noisy.bias_mu), (3,))
    record("bayesian", lambda: bayesian_kl(m.bayesian))
    save_file(values, "values.safetensors")

    for parameter in m.parameters():
        parameter.data = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    save_file(m.float().state_dict(), "after.safetensors")


def tanh_normal(mean, stddev):
    squash = distributions.transforms.TanhTransform()
    return distributions.TransformedDistribution(distributions.Normal(mean, stddev), squash)


def categorical(*logits):
    return distributions.Categorical(logits=torch.stack(logits))


# For each: the constructor, lists of parameters, and the points at which to take log_prob.
FAMILIES = {
    "normal": (distributions.Normal, [(0.5, 1.5), (-3, 1e-4), (200, 1e4)], [0.25, -40, 1e6]),
    "tanh_normal": (tanh_normal, [(0.5, 1.5), (-8, 0.1)], [0.25, -0.999999, 1e-20]),
    "gumbel": (distributions.Gumbel, [(0.5, 1.5), (-3, 0.25), (2, 100)], [0.25, -15, 1e4]),
    "uniform": (distributions.Uniform, [(-1, 2), (0.2, 0.3), (-1e6, 1e9)], [0.25]),
    "gamma": (distributions.Gamma, [(2.5, 1.5), (0.01, 3), (1, 0.001), (60, 20), (3e4, 1e4)],
              [3.01, 1e-30, 1e4]),
    "beta": (distributions.Beta, [(2.5, 1.5), (0.01, 0.02), (1, 3), (40, 70), (1e4, 3e4)],
             [0.251, 1e-30, 0.999999]),
    "bernoulli": (lambda logit: distributions.Bernoulli(logits=logit),
                  [(0.5,), (-20,), (18,), (0,)], [0, 1]),
    "categorical": (categorical, [(0.5, -1, 2), (-60, 0, 20), (1e4, 1e4 + 1, 1e4 - 2)], [0, 2]),
}


def line_for(name, function, numbers):
    xs = [torch.tensor(float(number)).double().requires_grad_() for number in numbers]
    y = function(*xs)
    slopes = torch.autograd.grad(y, xs, allow_unused=True, materialize_grads=True)
    return " ".join([name, *(f"{x.item():.9g}" for x in (*xs, y, *slopes))]) + "\n"


def family_lines(name, make, settings, points):
    for p, x in itertools.product(settings, points):
        yield line_for(f"{name}.log_prob", lambda *xs: make(*xs[:-1]).log_prob(xs[-1]), (*p, x))
    for p in settings if name != "tanh_normal" else []:
        yield line_for(f"{name}.entropy", lambda *xs: make(*xs).entropy(), p)

    def divergence(*xs):
        return distributions.kl_divergence(make(*xs[:len(xs) // 2]), make(*xs[len(xs) // 2:]))

    for p, q in itertools.permutations(settings, 2):
        yield line_for(f"{name}.kl", divergence, p + q)


record_layers()
with open("distributions.txt", "w", encoding="ascii") as table:
    for family, row in FAMILIES.items():
        table.writelines(family_lines(family, *row))
