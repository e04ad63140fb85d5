"""Real networks, with random weights, against the S100's table."""

import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import timm
import torch
import torchvision
import transformers
from click.testing import CliRunner

import opfit
from opfit.cli import main

LABELLED = json.loads((Path(__file__).parents[1] / "cases/models.json").read_text())
ATTENTION = "torch.nn.functional.scaled_dot_product_attention"
# The families that the vendor ships for this chip.
SHIPPED = {
    "torchvision:resnet18": 224,
    "torchvision:resnet152": 224,
    "torchvision:mobilenet_v2": 224,
    "torchvision:mobilenet_v3_small": 224,
    "torchvision:vit_b_16": 224,
    "timm:resnet50": 224,
    "timm:mobilenetv2_100": 224,
    "timm:mobilenetv3_large_100": 224,
    "timm:mobilenetv4_conv_small": 224,
    "timm:mobilenetv4_hybrid_medium": 256,
    "timm:tf_efficientnet_lite0": 224,
    "timm:tf_efficientnet_lite4": 380,
    "timm:vit_small_patch16_224": 224,
    "timm:vit_small_patch14_dinov2": 518,
    "timm:vit_base_patch16_siglip_224": 224,
    f"{__file__}:dinov2": 224,
    f"{__file__}:siglip": 224,
}


def dinov2():
    return transformers.Dinov2Model(transformers.Dinov2Config(num_hidden_layers=2))


def siglip():
    config = transformers.SiglipVisionConfig(num_hidden_layers=2)
    return transformers.SiglipVisionModel(config)


def build(library, name, kwargs, config=None, **_):
    if library == "torchvision":
        return torchvision.models.get_model(name, **kwargs)
    if library == "timm":
        return timm.create_model(name, **kwargs)
    return getattr(transformers, name)(getattr(transformers, config)(**kwargs))


def described(name, shape, dtype, range=None):
    text = f"{name}=" * bool(name) + "x".join(map(str, shape)) + f":{dtype}"
    return text + (":{}..{}".format(*range) if range else "")


def is_numeric(finding):
    return finding.verdict == "unsupported" and not finding.rule.endswith("types")


@pytest.mark.parametrize("name", LABELLED["models"])
def test_the_labelled_breaches_are_found_and_no_others(name):
    case = LABELLED["models"][name]
    inputs = [described(**entry) for entry in case["build"]["inputs"]]
    report = opfit.check(partial(build, **case["build"]), inputs, target="s100")
    found = [f for f in report.findings if is_numeric(f) and f.op != ATTENTION]
    assert {(f.path, f.op) for f in found} == {
        (breach["module_path"], breach["op"]) for breach in case["unsupported"]
    }
    assert all(any(advice.exact for advice in finding.advice) for finding in found)
    # A call that PyTorch ran is well formed, and in a form that the spec can read.
    assert not [
        f for f in report.findings if ".valid." in f.rule or "spec" in f.message
    ]


@pytest.mark.parametrize(("model", "side"), SHIPPED.items(), ids=lambda v: str(v)[-32:])
def test_a_family_that_the_vendor_ships_is_supported(model, side):
    arguments = ["check", model, "--target", "s100", "--input", f"1x3x{side}x{side}"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert len(result.stdout.splitlines()) <= 6


def peak_bytes(code):
    """Of a fresh process. Linux's own count, as `ru_maxrss` is inherited."""
    script = f"{code}\nprint(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", script], text=True)
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_model_of_three_gigabytes_is_checked_in_under_one():
    checking = "import opfit; opfit.check('timm:convnext_xxlarge', target='s100')"
    assert peak_bytes(checking) - peak_bytes("import torch") < 10**9


def test_decomposed_attention_shows_a_long_sequence():
    case = LABELLED["models"]["segformer_b0"]["build"]
    report = opfit.check(partial(build, **case), "1x3x512x512", target="s100")
    found = [finding for finding in report.findings if is_numeric(finding)]
    assert found and all(f.op == ATTENTION and "16384" in f.message for f in found)


def test_a_pool_that_fits_only_in_int8_says_so():
    report = opfit.check(
        "torchvision:efficientnet_b0", target="s100", precision="int16"
    )
    assert [(f.path, f.fits_in) for f in report.findings] == [
        ("features.1.0.block.1.avgpool", "int8")
    ]


def test_a_detector_is_supported_without_its_post_processing(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("weights were downloaded")

    monkeypatch.setattr(torch.hub, "download_url_to_file", refuse)
    model = "torchvision:ssdlite320_mobilenet_v3_large"
    report = opfit.check(model, "1x3x320x320", target="s100", only=["backbone", "head"])
    assert report.verdict == "supported"
    last = [layer for layer in report.layers if layer.call.facts.get("last_conv")]
    assert len(last) == 12


def test_a_deformable_convolution_is_bound_to_its_operator():
    layer = torchvision.ops.DeformConv2d(4, 4, 3, stride=2)
    inputs = torch.rand(1, 4, 9, 9), torch.rand(1, 18, 4, 4)
    report = opfit.check(layer, inputs, target="s100")
    assert [finding.rule for finding in report.findings] == [
        "s100.deform_conv2d.stride"
    ]


@pytest.mark.parametrize("model", ["torchvision:resnet5O", "timm:hf-hub:timm/resnet18"])
def test_a_name_that_the_library_lacks_is_refused(model):
    result = CliRunner().invoke(main, ["check", model, "--target", "s100"])
    assert result.exit_code == 2
