"""How each supported family of transformers routes, and where it keeps its parts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from transformers.activations import SqrtSoftplusActivation

# Options of `ops.topk_gating`.
Gating = dict[str, Any]

# ERNIE divides by max(sum, moe_norm_min) where we add 1e-20 to the sum. Up to this
# value the two agree unless all of a token's chosen scores have vanished.
_NEGLIGIBLE_NORM_MIN = 1e-12


def _softmax(router: Any) -> Gating:
    return {"renormalize": bool(router.norm_topk_prob)}


def _mixtral(router: Any) -> Gating:
    return {"renormalize": True}


def _softmax_after_topk(router: Any) -> Gating:
    return {"scoring": "softmax_after_topk"}


def _llama4(router: Any) -> Gating:
    # Large logits have equal sigmoids, so the sigmoid comes after the ranking.
    return {"scoring": "none"}


def _ernie(router: Any) -> Gating:
    if router.norm_min > _NEGLIGIBLE_NORM_MIN:
        raise ValueError(
            f"moe_norm_min must be at most {_NEGLIGIBLE_NORM_MIN}, "
            f"not {router.norm_min}"
        )
    return {"renormalize": True}


def _groups(router: Any, score: str) -> Gating:
    groups, kept = router.num_group, router.topk_group
    if groups is None or kept is None:
        raise ValueError("this router needs n_group and topk_group")
    if kept == groups:
        return {}
    return {"groups": groups, "topk_groups": kept, "group_score": score}


def _deepseek_v2(router: Any) -> Gating:
    # transformers ignores norm_topk_prob in this router.
    gating = {"scale": router.routed_scaling_factor}
    if router.topk_method == "greedy":
        return gating
    if router.topk_method == "group_limited_greedy":
        return gating | _groups(router, "max")
    raise ValueError(
        f"topk_method must be greedy or group_limited_greedy, not {router.topk_method}"
    )


def _deepseek_v3(router: Any) -> Gating:
    return _groups(router, "top2") | {
        "scoring": "sigmoid",
        "renormalize": bool(router.norm_topk_prob),
        "scale": router.routed_scaling_factor,
    }


def _deepseek_v4(router: Any) -> Gating:
    scorings = {SqrtSoftplusActivation: "sqrt_softplus", torch.nn.Sigmoid: "sigmoid"}
    function = type(router.score_fn)
    if function not in scorings:
        raise ValueError(
            f"scoring_func must be sqrtsoftplus or sigmoid, not {function.__name__}"
        )
    return {
        "scoring": scorings[function],
        "renormalize": True,
        "scale": router.routed_scaling_factor,
    }


class Family(NamedTuple):
    """One model of transformers, and the class of its MoE block.

    `sizes` are the fields of its config that size the block, beside hidden_size
    and num_experts_per_tok; the first is the number of experts. `router` and
    `shared` are members of the block. `also_returns` is the block's second result.
    """

    name: str
    block: str
    gating: Callable[[Any], Gating]
    sizes: str
    router: str = "gate"
    shared: str | None = None
    also_returns: str | None = None

    @property
    def module(self) -> str:
        return f"transformers.models.{self.name}.modeling_{self.name}"


_LOCAL = "num_local_experts intermediate_size"
_QWEN = "num_experts moe_intermediate_size"
_QWEN_SHARED = f"{_QWEN} shared_expert_intermediate_size"
_ROUTED = "n_routed_experts moe_intermediate_size"
_GROUPED = f"{_ROUTED} n_group topk_group"

FAMILIES = (
    Family(
        "deepseek_v2",
        "DeepseekV2Moe",
        _deepseek_v2,
        f"{_ROUTED} n_shared_experts",
        shared="shared_experts",
    ),
    Family(
        "deepseek_v3",
        "DeepseekV3MoE",
        _deepseek_v3,
        f"{_GROUPED} n_shared_experts",
        shared="shared_experts",
    ),
    Family(
        "deepseek_v4",
        "DeepseekV4SparseMoeBlock",
        _deepseek_v4,
        _ROUTED,
        shared="shared_experts",
    ),
    Family(
        "ernie4_5_moe",
        "Ernie4_5_MoeSparseMoeBlock",
        _ernie,
        "moe_num_experts moe_intermediate_size moe_num_shared_experts",
        shared="shared_experts",
    ),
    Family(
        "glm4_moe",
        "Glm4MoeMoE",
        _deepseek_v3,
        f"{_GROUPED} n_shared_experts",
        shared="shared_experts",
    ),
    Family(
        "gpt_oss",
        "GptOssMLP",
        _softmax_after_topk,
        _LOCAL,
        router="router",
        also_returns="weights",
    ),
    Family("granitemoe", "GraniteMoeMoE", _softmax_after_topk, _LOCAL, router="router"),
    Family(
        "llama4",
        "Llama4TextMoe",
        _llama4,
        _LOCAL,
        router="router",
        shared="shared_expert",
        also_returns="logits",
    ),
    Family("mixtral", "MixtralSparseMoeBlock", _mixtral, _LOCAL),
    Family(
        "nemotron_h",
        "NemotronHMoE",
        _deepseek_v3,
        f"{_GROUPED} moe_shared_expert_intermediate_size",
        shared="shared_experts",
    ),
    Family("olmoe", "OlmoeSparseMoeBlock", _softmax, "num_experts intermediate_size"),
    Family(
        "qwen2_moe",
        "Qwen2MoeSparseMoeBlock",
        _softmax,
        _QWEN_SHARED,
        shared="shared_expert",
    ),
    Family("qwen3_moe", "Qwen3MoeSparseMoeBlock", _softmax, _QWEN),
    Family(
        "qwen3_next",
        "Qwen3NextSparseMoeBlock",
        _softmax,
        _QWEN_SHARED,
        shared="shared_expert",
    ),
)
FAMILY_NAMES = ", ".join(family.name for family in FAMILIES)


def family_of(block: Any) -> Family:
    """By the exact class, since a subclass may compute something else."""
    cls = type(block)
    for family in FAMILIES:
        if (cls.__module__, cls.__name__) == (family.module, family.block):
            return family
    raise TypeError(
        f"block must be the MoE block of one of {FAMILY_NAMES}, not {cls.__name__}; "
        "hf.register() serves the experts of other models"
    )
