"""Small functions that between them need every kind of routing kernel."""

import re
from dataclasses import dataclass, field

import torch

from inputs import CLAMPED_SWIGLU, DTYPES, random_logits, tensor

TYPES = {**DTYPES, "i32": torch.int32, "i64": torch.int64}


@dataclass
class Program:
    """A function that returns the results of all its ops."""

    # The maker of each argument, and the type of each value, by name.
    arguments: dict = field(default_factory=dict)
    types: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)

    def take(self, name, make, *type_parts):
        self.arguments[name] = make
        self.types[name] = type_parts
        return self

    def run(self, text, region="", **results):
        operands = [tensor(*self.types[name]) for name in re.findall(r"%(\w+)", text)]
        self.types.update(results)
        self.lines.append(
            f"%{', %'.join(results)} = moe.{text} : ({', '.join(operands)})"
            f" -> ({', '.join(tensor(*t) for t in results.values())}) {region}"
        )
        return self

    @property
    def results(self):
        return [name for name in self.types if name not in self.arguments]

    def source(self):
        arguments = [f"%{name}: {tensor(*self.types[name])}" for name in self.arguments]
        types = ", ".join(tensor(*self.types[name]) for name in self.results)
        header = f"func.func @main({', '.join(arguments)}) -> ({types}) {{"
        footer = f"return %{', %'.join(self.results)} : {types} }}"
        return "\n".join([header, *self.lines, footer])

    def inputs(self, tokens):
        def make(name):
            *sizes, dtype = self.types[name]
            shape = [tokens if size == "?" else size for size in sizes]
            return self.arguments[name](shape).to(TYPES[dtype])

        return [make(name) for name in self.arguments]


def between(low, high):
    return lambda shape: torch.randint(low, high, shape)


def small(shape):
    return torch.randn(shape) / 16


def dyadic(shape):
    """Numbers whose products sum exactly, in any order."""
    return torch.randint(-4, 5, shape) / 16


def awkward_logits(shape):
    """Among ordinary rows, those that a shortlist cannot serve."""
    logits = random_logits(*shape)
    logits[3::16] = 0
    logits[5::16] = logits[5::16].round()
    logits[7::16, 1::3] = torch.nan
    logits[9::16, 2:] = -torch.inf
    logits[11::16, :4] += 200
    logits[13::16, torch.arange(shape[1]) % 128 >= 12] -= 8
    return logits


def choose(p, k, options="", shared=0):
    operands = "".join(f" {n}(%{n})" for n in ("bias", "given_ids") if n in p.types)
    return p.run(
        f"topk_gating %logits{operands} k({k}) {options} shared_experts({shared})",
        weights=("?", k + shared, "f32"),
        ids=("?", k + shared, "i32"),
    )


def gating(experts, k, options="", dtype="f32", bias=None, given=False, shared=0):
    p = Program().take("logits", awkward_logits, "?", experts, dtype)
    if bias:
        p.take("bias", small, experts, bias)
    if given:
        p.take("given_ids", between(-2, experts + 2), "?", k, "i64")
    return choose(p, k, options, shared)


def dense(columns, depth, dtype="bf16", weight=None, make=small, transposed=False):
    matrix = (depth, columns) if transposed else (columns, depth)
    p = Program().take("x", make, "?", depth, dtype)
    p.take("router", make, *matrix, weight or dtype).take(
        "offset", make, columns, "f32"
    )
    text = "grouped_gemm %x, %router bias(%offset)" + " transposed" * transposed
    return p.run(text, logits=("?", columns, "f32"))


def router(experts, k, hidden, options="", **dense_options):
    return choose(dense(experts, hidden, make=dyadic, **dense_options), k, options)


def given(experts, k, dtype="i32"):
    p = Program().take("ids", between(-1, experts + 1), "?", k, dtype)
    return p.take("weights", torch.rand, "?", k, "f32")


def with_map(p, experts, local, dtype="i32"):
    return p.take("map", between(-1, local), experts, dtype)


def with_tokens(p):
    return p if "x" in p.types else p.take("x", torch.randn, "?", 64, "bf16")


def permute(p, experts, options="", operands="", capacity=None):
    rows = (experts, capacity) if "padded" in options else ("?",)
    options += f" capacity({capacity})" if capacity else ""
    return with_tokens(p).run(
        f"permute %x, %ids {operands} num_experts({experts}) {options}",
        rows=(*rows, 64, "bf16"),
        offsets=(experts, "i32"),
        positions=(*p.types["ids"][:2], "i32"),
    )


def padded_round_trip(p, experts, capacity):
    permute(p, experts, "padded order(choice_major)", capacity=capacity)
    p.take("w", small, experts, 72, 64, "bf16").take("addend", small, "?", 72, "f32")
    p.run("grouped_gemm %rows, %w, %offsets", out=(experts, capacity, 72, "bf16"))
    p.run("unpermute %out, %positions", slots=(*p.types["ids"][:2], 72, "bf16"))
    return p.run("combine %slots, %weights addend(%addend)", y=("?", 72, "bf16"))


def layer(p, experts, options=""):
    """Without `experts`, a shared expert."""
    _, hidden, dtype = with_tokens(p).types["x"]
    axes, ids = ((experts,), ", %ids") if experts else ((), "")
    p.take("w_in", small, *axes, 128, hidden, dtype)
    p.take("w_out", small, *axes, hidden, 64, dtype)
    if "addend" in options:
        p.take("addend", small, "?", hidden, dtype)
    weights = " weights(%weights)" if "weights" in p.types else ""
    text = f"dispatch_ffn_combine %x{ids}{weights} experts(%w_in, %w_out) {options}"
    return p.run(text, CLAMPED_SWIGLU, y=("?", hidden, dtype))


def count(p, experts, operands=""):
    text = f"count_tokens %ids {operands} num_experts({experts})"
    return p.run(text, counts=(experts, "i32"))


def align(p, experts, size, operands=""):
    text = f"align_blocks %ids {operands} num_experts({experts}) block_size({size})"
    return p.run(text, slots=("?", "i32"), blocks=("?", "i32"), total=(1, "i32"))


def activation(text, **widths):
    p = Program()
    for name, width in widths.items():
        p.take(name, torch.randn, "?", width, "bf16")
    return p.run(f"activation {text}", CLAMPED_SWIGLU, y=("?", 24, "bf16"))


def gate_weights():
    return Program().take("weights", torch.rand, "?", 1, "bf16")


MAP = "expert_map(%map)"
DEEPSEEK = "scoring(sigmoid) groups(8) topk_groups(4) renormalize scale(2.5)"

PROGRAMS = {
    "softmax": gating(512, 10, "renormalize"),
    "softmax_few_experts": gating(7, 3, dtype="f16"),
    "softmax_odd": gating(67, 16, dtype="bf16"),
    "softmax_4096": gating(4096, 8),
    "softmax_many_choices": gating(1500, 40, "renormalize"),
    "softmax_bias": gating(64, 6, "renormalize", bias="bf16"),
    "after_topk": gating(40, 8, "scoring(softmax_after_topk)", "bf16"),
    "sqrt_softplus": gating(384, 6, "scoring(sqrt_softplus) renormalize", bias="f32"),
    "groups": gating(256, 8, DEEPSEEK + " shared_weight(0.4)", bias="f32", shared=2),
    "groups_max": gating(160, 6, "groups(5) topk_groups(2) group_score(max)"),
    "groups_too_small": gating(30, 9, "scoring(none) groups(10) topk_groups(2)"),
    "groups_4095": gating(4095, 12, "scoring(none) groups(39) topk_groups(7)"),
    "given_ids": gating(50, 5, "renormalize", given=True),
    "given_ids_after_topk": gating(9, 3, "scoring(softmax_after_topk)", given=True),
    "dense_gate": dense(1, 2048),
    "dense_f16": dense(200, 328, "f16"),
    "dense_f32": dense(72, 1000, weight="f32"),
    "dense_f32_odd": dense(19, 75, "f16", "f32", transposed=True),
    "router": router(60, 4, 512),
    "router_wide": router(2100, 4, 36, "scoring(none)", transposed=True),
    "permute": permute(given(5000, 3, "i64"), 5000),
    "permute_gated": permute(gating(128, 8), 128, capacity=20),
    "permute_4096": permute(gating(4096, 8, DEEPSEEK, bias="f32"), 4096),
    "permute_routed": permute(router(16, 2, 64), 16, "padded", capacity=3),
    "permute_mapped": permute(
        with_map(given(20, 4), 20, 6, "i64"),
        6,
        "order(choice_major)",
        f"{MAP} weights(%weights)",
        capacity=30,
    ),
    "padded_round_trip": padded_round_trip(given(9, 2), 9, 70),
    "count": count(with_map(given(600, 8), 600, 550), 550, MAP),
    "count_gated": count(gating(96, 4), 96),
    "align": align(given(70, 6), 70, 16),
    "align_gated": align(with_map(gating(64, 2), 64, 8), 8, 5, MAP),
    "map": with_map(given(9, 3), 9, 4, "i64").run(
        "map_experts %ids, %map", local=("?", 3, "i64")
    ),
    "pack": given(70000, 3, "i64").run(
        "pack_routing %ids, %weights", packed=("?", 3, "i32")
    ),
    "activation_interleaved": activation("%x interleaved", x=48),
    "activation_two_tensors": activation("%g, %u", g=24, u=24),
    "layer_routed": layer(router(128, 8, 256, "renormalize"), 128),
    "layer_routed_f32": layer(router(64, 4, 256, weight="f32"), 64, "weight_on_input"),
    "layer_groups": layer(gating(256, 8, DEEPSEEK, bias="f32", shared=1), 257),
    "layer_softplus": layer(gating(512, 6, "scoring(sqrt_softplus)", bias="f32"), 512),
    "layer_1024": layer(gating(1024, 4, bias="f32"), 1024),
    "layer_mapped": layer(with_map(gating(64, 6), 64, 8), 8, f"{MAP} addend(%addend)"),
    "layer_capacity": layer(gating(16, 2), 16, "capacity(9) order(choice_major)"),
    "layer_given": layer(given(12, 3), 12, "capacity(40) weight_on_input"),
    "shared": layer(Program(), None),
    "shared_gated": layer(gate_weights(), None, "addend(%addend)"),
    "shared_weighted_input": layer(gate_weights(), None, "weight_on_input"),
}
