"""Whole models of transformers generate as they do with eager experts."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers

from hf_modules import VOCABULARY, small_config
from moe_mlir import hf
from moe_mlir._program import compile_once
from reference import exact, row_errors

ROOT = Path(__file__).parents[2]
PRETRAINED = os.environ.get("MOE_TEST_PRETRAINED")
STEPS = 6


@pytest.fixture(autouse=True)
def registered():
    hf.register()
    with torch.no_grad():
        yield


@pytest.fixture
def checkpoint(tmp_path):
    """Of a model whose logits come mostly from its experts."""
    config = small_config(
        "qwen3_moe", num_hidden_layers=3, num_attention_heads=4, norm_topk_prob=True
    )
    model = transformers.AutoModelForCausalLM.from_config(config)
    for layer in model.model.layers:
        for parameter in layer.mlp.parameters():
            parameter.normal_(std=0.1)
    model.bfloat16().save_pretrained(tmp_path)
    return tmp_path


def load(name, device, dtype, implementation):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        name, dtype=dtype, experts_implementation=implementation
    )
    return model.to(device)


def compile_blocks(model):
    for layer in model.model.layers:
        layer.mlp = hf.compile_block(layer.mlp)
    return model


def generation_errors(model, reference, prompt, steps=STEPS):
    """For each token that `model` generates, the error of its logits."""
    output = model.generate(
        prompt.to(model.device),
        attention_mask=torch.ones_like(prompt, device=model.device),
        max_new_tokens=steps,
        do_sample=False,
        output_logits=True,
        return_dict_in_generate=True,
    )
    got = torch.stack(output.logits, dim=1)
    assert got.shape[1] == steps
    want = reference(output.sequences[:, :-1].cpu()).logits[:, -steps:]
    return row_errors(got, exact(want))


@pytest.mark.parametrize("way", ["experts", "blocks"])
def test_float32_logits_match(checkpoint, way):
    reference = load(checkpoint, "cpu", torch.float32, "eager")
    if way == "experts":
        model = load(checkpoint, "cpu", torch.float32, "moe_mlir")
    else:
        model = compile_blocks(copy.deepcopy(reference))
    compiled = compile_once.cache_info().misses
    errors = generation_errors(model, reference, torch.randint(VOCABULARY, (3, 9)))
    assert errors.max() < 1e-5
    assert compile_once.cache_info().misses <= compiled + 1


@pytest.mark.parametrize("way", ["experts", "blocks"])
def test_bfloat16_logits_are_as_close_as_eagers(device, checkpoint, way):
    reference = load(checkpoint, "cpu", torch.float32, "eager")
    model = load(checkpoint, device, torch.bfloat16, "eager")
    prompt = torch.randint(VOCABULARY, (8, 9))
    # The median, since rounding sends a token at a near-tie to another expert.
    eager_error = generation_errors(model, reference, prompt).median()
    if way == "experts":
        model.set_experts_implementation("moe_mlir")
    else:
        compile_blocks(model)
    error = generation_errors(model, reference, prompt).median()
    assert error < min(1.5 * eager_error, 5e-2)


@pytest.mark.skipif(not PRETRAINED, reason="MOE_TEST_PRETRAINED names no model")
def test_pretrained_model():
    tokenizer = transformers.AutoTokenizer.from_pretrained(PRETRAINED)
    prompt = tokenizer("The planets, in order, are", return_tensors="pt").input_ids
    model = load(PRETRAINED, "cpu", torch.float32, "moe_mlir")

    def eager(tokens):
        model.set_experts_implementation("eager")
        return model(tokens)

    assert generation_errors(model, eager, prompt, steps=16).max() < 1e-4


def test_benchmark(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # More only slow so small a model.
    path = tmp_path / "report.json"
    options = "--device cpu --tiny --layers 2 --batches 1 3 --steps 2 --prefill 40"
    command = [sys.executable, ROOT / "benchmarks/generate.py", *options.split()]
    printed = subprocess.check_output([*command, "--runs=2", "-o", path], text=True)

    report = json.loads(path.read_text())
    assert len(report["tokens_per_second"]) == 3
    for case, rivals in report["tokens_per_second"].items():
        assert f"| {case} |" in printed
        assert [len(runs) for runs in rivals.values()] == [2] * 4
    for name in "moe-mlir experts", "moe-mlir blocks":
        assert 0 < report["logit_errors"][name]["prefill"] < 5e-2
