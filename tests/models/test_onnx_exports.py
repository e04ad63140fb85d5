"""Real ONNX files: PyTorch's two exports of each network, and files that others made."""

import json
from functools import cache
from pathlib import Path

import pytest
import torch
import torchvision
from huggingface_hub import hf_hub_download
from onnx_graphs import run

import opfit

pytestmark = pytest.mark.filterwarnings("ignore")

LABELLED = json.loads((Path(__file__).parents[1] / "cases/models.json").read_text())
NETWORKS = {
    name: case
    for name, case in LABELLED["models"].items()
    if case["build"]["library"] == "torchvision"
}
EXPORTERS = {
    "default": {"dynamo": True, "verbose": False},
    "legacy": {"dynamo": False, "opset_version": 17},
}
# `labels[keep]` on int64 is __getitem__, which has no limits; as Gather it has a type rule.
CAUSED_BY_EXPORT = {
    ("ssdlite320", "legacy"): {
        ("", "s100.index_select.types"),
        ("", "s100.index_select.output_type"),
    }
}


class WithoutPostProcessing(torch.nn.Module):
    def __init__(self, detector):
        super().__init__()
        self.backbone, self.head = detector.backbone, detector.head

    def forward(self, images):
        return self.head(list(self.backbone(images).values()))


def exported(network, inputs, folder, **options):
    file = folder / "network.onnx"
    torch.onnx.export(network.eval(), inputs, file, **options)
    file.with_suffix(".onnx.data").unlink(missing_ok=True)
    return file


def breaches(report, place):
    return {
        (getattr(f, place), f.rule)
        for f in report.findings
        if f.verdict == "unsupported"
    }


def built(name):
    build = NETWORKS[name]["build"]
    torch.manual_seed(0)
    network = torchvision.models.get_model(build["name"], **build["kwargs"])
    return network.eval(), tuple(
        torch.rand(entry["shape"]) for entry in build["inputs"]
    )


@cache
def in_pytorch(name):
    return opfit.check(*built(name), target="s100")


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", NETWORKS)
def test_an_export_shows_the_breaches_of_its_pytorch_form(name, exporter, tmp_path):
    network, inputs = built(name)
    if (name, exporter) == ("ssdlite320", "default"):
        # torch.export refuses its post-processing, whose sizes the data decide.
        network = WithoutPostProcessing(network)
    file = exported(network, inputs, tmp_path, **EXPORTERS[exporter])
    report = opfit.check(file, target="s100")
    file.unlink()
    expected = breaches(in_pytorch(name), "path")
    if name == "ssdlite320" and exporter == "default":
        expected = {breach for breach in expected if breach[0]}
    assert breaches(report, "module") == expected | CAUSED_BY_EXPORT.get(
        (name, exporter), set()
    )
    assert {b["module_path"] for b in NETWORKS[name]["unsupported"]} <= {
        path for path, _ in expected
    }
    if name != "ssdlite320":
        assert report.verdict == in_pytorch(name).verdict
        assert all(None not in layer.output_shapes[0] for layer in report.layers)
    if exporter == "default":
        # It records the frames of `forward` methods only, so a line may be a caller's.
        files = {
            f.called_at.file for f in report.findings if f.verdict == "unsupported"
        }
        assert files <= {f.called_at.file for f in in_pytorch(name).findings}


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_an_open_batch_is_bounded_exactly(exporter, tmp_path):
    network = torchvision.models.VisionTransformer(32, 16, 2, 4, 32, 64)
    options = (
        {"dynamic_axes": {"x": {0: "batch"}}}
        if exporter == "legacy"
        else {"dynamic_shapes": ({0: "batch"},)}
    )
    file = exported(
        network,
        (torch.rand(2, 3, 32, 32),),
        tmp_path,
        input_names=["x"],
        **options,
        **EXPORTERS[exporter],
    )
    (finding,) = opfit.check(file, target="s100").findings
    bound = int(finding.message.removeprefix("fits if batch <= ").partition(";")[0])
    assert run(file, "--dim", f"batch={bound}").exit_code == 0
    assert run(file, "--dim", f"batch={bound + 1}").exit_code == 1


def test_minilm_gives_a_line_for_each_open_dimension():
    file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    batch, length = opfit.check(file, target="s100").findings
    assert batch.message.startswith("fits if batch_size <= 4096;")
    assert length.message.startswith("fits if sequence_length <= 512;")
    assert run(file, "--input", "1x128").exit_code == 0


def test_a_speech_model_whose_data_decide_its_sizes_keeps_every_rank():
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    report = opfit.check(hf_hub_download("rhasspy/piper-voices", voice), target="s100")
    assert all(None not in layer.output_shapes for layer in report.layers)
    assert not [finding for finding in report.findings if ".valid." in finding.rule]
    # Its vocoder upsamples with kernels of 16.
    assert ("dec.ups.0", "s100.conv_transpose1d.kernel") in breaches(report, "module")


def test_quantised_minilm_has_one_breach():
    file = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    assert {rule for _, rule in breaches(opfit.check(file, target="s100"), "path")} == {
        "s100.quantized_type"
    }
