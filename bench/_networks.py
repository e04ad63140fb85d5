"""Varied networks with seeded random weights, for holding targets to their compilers.

Usage: python bench/_networks.py FOLDER [--opset N] [--exporter legacy|dynamo] [NAME...]

A name may be that of a set. A spec is corrected on TUNING and measured on HELD_OUT. One that
then needs correcting on those, and on MORE_TUNING, is measured on MORE_HELD_OUT. Most
networks have few blocks and few classes, so that each compiles in seconds, but their
inputs have ordinary sizes. Nothing is downloaded.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import _own_networks as own
import timm
import torch
import torchvision.models as tv
import transformers
from torch import Tensor, nn


class Network(NamedTuple):
    build: Callable[[], nn.Module]
    inputs: tuple[Tensor, ...]


class Calling(nn.Module):
    """A model whose forward is `call`, for those that don't take and give plain tensors."""

    def __init__(self, model: nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: Tensor) -> Any:
        return self.call(self.model, *inputs)


def image(size: int, channels: int = 3) -> tuple[Tensor]:
    return (torch.zeros(1, channels, size, size),)


def tokens(count: int) -> tuple[Tensor]:
    return (torch.ones(1, count, dtype=torch.int64),)


def from_timm(name: str, size: int = 224, **options: Any) -> Network:
    return Network(
        lambda: timm.create_model(name, num_classes=100, **options), image(size)
    )


def from_torchvision(name: str, size: int = 224, **options: Any) -> Network:
    return Network(lambda: tv.get_model(name, num_classes=100, **options), image(size))


def from_transformers(name: str, inputs: tuple[Tensor], **sizes: Any) -> Network:
    def build() -> nn.Module:
        kind = getattr(transformers, name)
        config = kind.config_class(attn_implementation="eager", **sizes)
        return Calling(kind(config), lambda model, x: model(x)[0])

    return Network(build, inputs)


def segmenter(name: str, size: int) -> Network:
    def build() -> nn.Module:
        model = tv.get_model(name, weights_backbone=None)
        return Calling(model, lambda model, x: model(x)["out"])

    return Network(build, image(size))


def raft() -> nn.Module:
    model = tv.optical_flow.raft_small()
    return Calling(model, lambda model, a, b: model(a, b, num_flow_updates=1)[0])


def ssdlite() -> nn.Module:
    model = tv.detection.ssdlite320_mobilenet_v3_large(
        weights_backbone=None, num_classes=5
    )
    return Calling(
        model,
        lambda model, x: tuple(model.head([*model.backbone(x).values()]).values()),
    )


def retinanet() -> nn.Module:
    pyramid = tv.detection.backbone_utils.mobilenet_backbone(
        backbone_name="mobilenet_v3_small", weights=None, fpn=True
    )
    head = tv.detection.retinanet.RetinaNetHead(pyramid.out_channels, 3, 5)
    return Calling(
        nn.Sequential(pyramid, head),
        lambda model, x: tuple(model[1]([*model[0](x).values()]).values()),
    )


def whisper() -> nn.Module:
    sizes = {"d_model": 96, "encoder_layers": 2, "max_source_positions": 500}
    config = transformers.WhisperConfig(attn_implementation="eager", **sizes)
    encoder = transformers.models.whisper.modeling_whisper.WhisperEncoder(config)
    return Calling(encoder, lambda model, x: model(x)[0])


ENCODER = {
    "hidden_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 512,
}
TEXT = {**ENCODER, "vocab_size": 2000}
SPEECH = {**ENCODER, "conv_dim": (64,) * 7, "num_conv_pos_embeddings": 16}
WAVE = (torch.zeros(1, 8000),)
ONE_EACH, TWO_EACH = (1, 1, 1, 1), (2, 2, 2, 2)

TUNING = {
    "resnet18": from_torchvision("resnet18"),
    "mobilenet_v3_small": from_torchvision("mobilenet_v3_small"),
    "shufflenet_v2": from_torchvision("shufflenet_v2_x0_5"),
    "squeezenet": from_torchvision("squeezenet1_1"),
    "efficientnet_b0": from_torchvision("efficientnet_b0"),
    "tf_efficientnet_lite": from_timm("tf_efficientnet_lite0", 160),
    "lraspp": segmenter("lraspp_mobilenet_v3_large", 256),
    "deeplabv3": segmenter("deeplabv3_mobilenet_v3_large", 224),
    "convnext": from_timm("convnext_atto", depths=(1, 1, 2, 1)),
    "vit": from_timm("vit_tiny_patch16_224", depth=2),
    "mobilevit": from_timm("mobilevit_xxs", 256),
    "swin": Network(
        lambda: tv.SwinTransformer([4, 4], 48, [2, 2], [3, 6], [7, 7], num_classes=100),
        image(224),
    ),
    "bert": from_transformers("BertModel", tokens(64), **TEXT),
    "raft": Network(raft, image(128) * 2),
    "wav2vec2": from_transformers("Wav2Vec2Model", (torch.zeros(1, 16000),), **SPEECH),
    "style_transfer": Network(own.style_transfer, image(256)),
    "anchor_free_detector": Network(own.AnchorFreeDetector, image(320)),
}

HELD_OUT = {
    # Convolutional classifiers
    "mobilenet_v2": from_torchvision("mobilenet_v2", width_mult=0.5),
    "googlenet": from_torchvision("googlenet", aux_logits=False, init_weights=False),
    "densenet": Network(lambda: tv.DenseNet(16, (2, 3, 3, 2), 32), image(224)),
    "regnet_y": from_timm("regnety_002"),
    "ghostnet": from_timm("ghostnet_050"),
    "resnest": from_timm("resnest14d", channels=(16, 32, 64, 128)),
    "resnet_gn": from_timm("test_resnet", norm_layer="groupnorm1"),
    "nfnet": from_timm("test_nfnet", 160),
    "tf_mobilenet_v3": from_timm("tf_mobilenetv3_small_075", 160),
    "dla": from_timm("dla46_c"),
    "convnext_v2": from_timm("convnextv2_atto", depths=ONE_EACH),
    # Transformers and hybrids
    "poolformer": Network(
        lambda: timm.models.MetaFormer(
            depths=(1, 1, 2, 1),
            dims=(32, 64, 96, 128),
            norm_layers=timm.layers.GroupNorm1,
            num_classes=100,
        ),
        image(224),
    ),
    "mlp_mixer": Network(
        lambda: timm.models.MlpMixer(num_blocks=2, embed_dim=128), image(224)
    ),
    "xcit": from_timm("xcit_nano_12_p16_224", depth=2),
    "pvt_v2": from_timm("pvt_v2_b0", depths=ONE_EACH),
    "levit": from_timm("levit_128s", depth=(1, 1, 1)),
    "edgenext": from_timm("edgenext_xx_small", 256, depths=(1, 2, 2, 2)),
    "efficientvit": from_timm("efficientvit_b0"),
    "maxvit": from_timm("maxvit_pico_rw_256", 256, depths=ONE_EACH),
    # Text
    "gpt2": from_transformers(
        "GPT2Model", tokens(64), n_embd=128, n_layer=2, n_head=2, vocab_size=2000
    ),
    "llama": from_transformers("LlamaModel", tokens(64), **TEXT),
    # Segmentation, depth and pose
    "segformer": from_transformers(
        "SegformerForSemanticSegmentation", image(256), depths=ONE_EACH, num_labels=19
    ),
    "unet": Network(own.UNet, image(256)),
    "pyramid_pooling": Network(own.PyramidPooling, image(384)),
    "pose_heatmaps": Network(own.pose_heatmaps, (torch.zeros(1, 3, 256, 192),)),
    # Detection and text recognition
    "ssdlite": Network(ssdlite, image(320)),
    "anchor_detector": Network(own.AnchorDetector, image(416)),
    "crnn": Network(own.TextRecogniser, (torch.zeros(1, 1, 32, 100),)),
    # Speech
    "whisper_encoder": Network(whisper, (torch.zeros(1, 80, 1000),)),
    "speech_separator": Network(own.SpeechSeparator, (torch.zeros(1, 1, 16000),)),
    # Super-resolution and image generation
    "super_resolution": Network(own.SuperResolution, image(128)),
    "image_decoder": Network(own.image_decoder, image(32, channels=4)),
    "video_resnet": Network(own.video_resnet, (torch.zeros(1, 3, 8, 112, 112),)),
}
MORE_TUNING = {
    "eca_resnext": from_timm("eca_resnext26ts", 256),
    "sknet": from_timm("skresnet18"),
    "res2net": from_timm("res2net50_26w_4s", layers=ONE_EACH),
    "swiftformer": from_timm("swiftformer_xs"),
    "mnasnet": from_torchvision("mnasnet0_5"),
    "shufflenet_wide": from_torchvision("shufflenet_v2_x1_0", 192),
    "lcnet": from_timm("lcnet_050"),
    "mixnet": from_timm("mixnet_s", 160),
    "mobilenet_v4": from_timm("mobilenetv4_conv_small"),
    "rexnet": from_timm("rexnet_100", 160),
    "vovnet": from_timm("ese_vovnet19b_dw", 160),
    "resnet_blur": from_timm("resnetblur18", 160),
    "gc_resnet": from_timm("gcresnext26ts", 128),
    "tinynet": from_timm("tinynet_e", 106),
    "repvit": from_timm("repvit_m0_9", 160),
    "inception_next": from_timm("inception_next_atto", depths=ONE_EACH),
    "convmixer": Network(lambda: timm.models.ConvMixer(64, 2), image(224)),
    "deit": from_timm("deit_tiny_distilled_patch16_224", depth=1),
    "beit": from_timm("beit_base_patch16_224", depth=1, embed_dim=192),
    "resmlp": from_timm("resmlp_12_224"),
    "opt": from_transformers("OPTModel", tokens(50), ffn_dim=256, **TEXT),
    "botnet": from_timm("botnet26t_256", 256),
    "tnt": from_timm("tnt_s_patch16_224", depth=1),
    "focalnet": from_transformers(
        "FocalNetModel",
        image(224),
        embed_dim=32,
        hidden_sizes=[32] * 4,
        depths=ONE_EACH,
    ),
    "dinov2": from_transformers("Dinov2Model", image(224), **ENCODER),
    "siglip": from_transformers("SiglipVisionModel", image(224), **ENCODER),
    "roberta": from_transformers("RobertaModel", tokens(50), **TEXT),
    "albert": from_transformers("AlbertModel", tokens(50), **TEXT),
    "deberta": from_transformers("DebertaV2Model", tokens(50), **TEXT),
    "mobilebert": from_transformers("MobileBertModel", tokens(50), **TEXT),
    "gpt_neox": from_transformers("GPTNeoXModel", tokens(50), **TEXT),
    "hubert": from_transformers("HubertModel", (torch.zeros(1, 12000),), **SPEECH),
    "wavlm": from_transformers("WavLMModel", (torch.zeros(1, 12000),), **SPEECH),
    "electra": from_transformers("ElectraModel", tokens(50), **TEXT),
    "mobilenet_v2_deeplab": from_transformers(
        "MobileNetV2ForSemanticSegmentation", image(257), depth_multiplier=0.35
    ),
    "dpt": from_transformers(
        "DPTForDepthEstimation",
        image(128),
        **ENCODER | {"num_hidden_layers": 4},
        image_size=128,
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[16, 32, 48, 64],
        fusion_hidden_size=32,
    ),
    "retinanet": Network(retinanet, image(300)),
    "yolos_detector": from_transformers(
        "YolosForObjectDetection", image(192), image_size=[192, 192], **ENCODER
    ),
    "cait": from_timm("cait_xxs24_224", depth=1),
    "convit": from_timm("convit_tiny", depth=2, local_up_to_layer=1),
    "davit": from_timm("davit_tiny", depths=ONE_EACH),
    "efficientformer_v2": from_timm("efficientformerv2_s0"),
    "gmlp": from_timm("gmlp_ti16_224"),
    "mobilevit_v2": from_timm("mobilevitv2_050", 256),
    "nest": from_timm("nest_tiny"),
    "shvit": from_timm("shvit_s1"),
    "tiny_vit": from_timm("tiny_vit_5m_224", depths=ONE_EACH),
    "visformer": from_timm("visformer_tiny", depth=(1, 1, 1)),
    "hiera": from_timm("hiera_tiny_224", stages=ONE_EACH),
    "lambda_resnet": from_timm("lambda_resnet26t", 128),
    "tresnet": from_timm("tresnet_m", layers=ONE_EACH),
    "ghostnet_v2": from_timm("ghostnetv2_100"),
    "starnet": from_timm("starnet_s050"),
    "efficientvit_m0": from_timm("efficientvit_m0"),
    "swin_v2": from_timm("swinv2_tiny_window8_256", 256, depths=(2, 1, 1, 1)),
    "resnet50_gn": from_timm("resnet50_gn", layers=ONE_EACH),
    "fcn": segmenter("fcn_resnet50", 96),
    "t5_encoder": from_transformers(
        "T5EncoderModel",
        tokens(40),
        d_model=128,
        d_ff=256,
        num_layers=1,
        num_heads=2,
        vocab_size=2000,
    ),
    "convbert": from_transformers(
        "ConvBertModel", tokens(40), embedding_size=128, **TEXT
    ),
    "qwen2": from_transformers("Qwen2Model", tokens(40), num_key_value_heads=1, **TEXT),
    "clip_text": from_transformers("CLIPTextModel", tokens(77), **TEXT),
    "conformer": from_transformers("Wav2Vec2ConformerModel", WAVE, **SPEECH),
    "glpn": from_transformers("GLPNForDepthEstimation", image(224), depths=ONE_EACH),
}
MORE_HELD_OUT = {
    "coat_lite": from_timm("coat_lite_tiny", serial_depths=ONE_EACH),
    "coatnet": from_timm("coatnet_nano_rw_224", depths=ONE_EACH),
    "crossvit": from_timm("crossvit_9_240", 240),
    "efficientformer": from_timm("efficientformer_l1", depths=(1, 1, 1, 2)),
    "fastvit": from_timm("fastvit_t8", 256, layers=ONE_EACH),
    "gcvit": from_timm("gcvit_xxtiny"),
    "hrnet": from_timm("hrnet_w18_small", 128),
    "mobileone": from_timm("mobileone_s1", 160),
    "pit": from_timm("pit_ti_224", depth=(1, 1, 1)),
    "repghostnet": from_timm("repghostnet_050"),
    "twins": from_timm("twins_svt_small", depths=TWO_EACH),
    "caformer": from_timm("caformer_s18"),
    "mambaout": from_timm("mambaout_femto", depths=ONE_EACH),
    "hgnet_v2": from_timm("hgnetv2_b0"),
    "fasternet": from_timm("fasternet_t0"),
    "cspdarknet": from_timm("cs3darknet_focus_s", 256),
    "seresnext": from_timm("seresnext50_32x4d", layers=ONE_EACH),
    "skresnext": from_timm("skresnext50_32x4d", layers=ONE_EACH),
    "resnest_wide": from_timm("resnest50d_4s2x40d", layers=ONE_EACH),
    "resnet_v2_gn": from_timm("resnetv2_50d_gn", 160),
    "efficientnet_v2": from_timm("tf_efficientnetv2_b0", 192),
    "mvit_v2": from_timm("mvitv2_tiny"),
    "alexnet": from_torchvision("alexnet"),
    "inception_v3": from_timm("inception_v3", 171),
    "convnext_tiny": Network(
        lambda: tv.ConvNeXt(
            [
                tv.convnext.CNBlockConfig(48, 96, 1),
                tv.convnext.CNBlockConfig(96, None, 2),
            ]
        ),
        image(224),
    ),
    "deeplabv3_resnet": segmenter("deeplabv3_resnet50", 97),
    "distilbert": from_transformers(
        "DistilBertModel",
        tokens(48),
        dim=128,
        n_layers=2,
        n_heads=2,
        hidden_dim=512,
        vocab_size=2000,
    ),
    "mpnet": from_transformers("MPNetModel", tokens(48), **TEXT),
    "squeezebert": from_transformers(
        "SqueezeBertModel", tokens(48), embedding_size=128, **TEXT
    ),
    "roformer": from_transformers("RoFormerModel", tokens(48), **TEXT),
    "gemma": from_transformers(
        "GemmaModel", tokens(48), num_key_value_heads=1, head_dim=64, **TEXT
    ),
    "phi": from_transformers("PhiModel", tokens(48), **TEXT),
    "clip_vision": from_transformers("CLIPVisionModel", image(224), **ENCODER),
    "sew": from_transformers("SEWModel", WAVE, **ENCODER, num_conv_pos_embeddings=16),
    "data2vec_audio": from_transformers("Data2VecAudioModel", WAVE, **SPEECH),
    "audio_spectrogram": from_transformers(
        "ASTModel",
        (torch.zeros(1, 128, 64),),
        max_length=128,
        num_mel_bins=64,
        **ENCODER,
    ),
    "swin2sr": from_transformers(
        "Swin2SRForImageSuperResolution",
        image(32),
        image_size=32,
        embed_dim=48,
        depths=[2],
        num_heads=[3],
    ),
    "upernet": from_transformers(
        "UperNetForSemanticSegmentation",
        image(192),
        hidden_size=64,
        use_auxiliary_head=False,
        backbone_config=transformers.ResNetConfig(
            depths=ONE_EACH, hidden_sizes=[32, 64, 96, 128], out_indices=[1, 2, 3, 4]
        ),
    ),
    "detr": from_transformers(
        "DetrForObjectDetection",
        image(256),
        d_model=128,
        encoder_layers=1,
        decoder_layers=1,
        encoder_ffn_dim=256,
        decoder_ffn_dim=256,
        backbone_config=transformers.ResNetConfig(
            depths=ONE_EACH, hidden_sizes=[32, 64, 96, 128]
        ),
    ),
    "depth_anything": from_transformers(
        "DepthAnythingForDepthEstimation",
        image(182),
        reassemble_hidden_size=128,
        backbone_config=transformers.Dinov2Config(
            **ENCODER | {"num_hidden_layers": 4},
            image_size=182,
            out_indices=[1, 2, 3, 4],
            reshape_hidden_states=False,
        ),
    ),
}
NETWORKS = TUNING | HELD_OUT | MORE_TUNING | MORE_HELD_OUT
SETS = {
    "TUNING": TUNING,
    "HELD_OUT": HELD_OUT,
    "MORE_TUNING": MORE_TUNING,
    "MORE_HELD_OUT": MORE_HELD_OUT,
}


def build(name: str) -> nn.Module:
    torch.manual_seed(0)
    model = NETWORKS[name].build().eval()
    # Exporters share equal constants, and compilers fold zeros and ones away.
    for key, values in [*model.named_parameters(), *model.named_buffers()]:
        if key.endswith("running_var"):
            values.data.uniform_(0.5, 1.5)
        elif values.is_floating_point() and values.min() == values.max():
            values.data += 0.05 * torch.randn_like(values)
    return model


def export(name: str, path: Path, opset: int | None, dynamo: bool = False) -> None:
    # Fused attention has no export before opset 14.
    timm.layers.set_fused_attn(opset is None or opset >= 14)
    with torch.no_grad():
        torch.onnx.export(
            build(name),
            tuple(x.clone() for x in NETWORKS[name].inputs),
            path,
            opset_version=opset,
            dynamo=dynamo,
            external_data=False,
            verbose=False,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(NETWORKS))
    parser.add_argument("--opset", type=int, help="default: PyTorch's")
    parser.add_argument("--exporter", choices=["legacy", "dynamo"], default="legacy")
    options = parser.parse_intermixed_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    failed = False
    for name in (n for given in options.names for n in SETS.get(given, [given])):
        path = options.folder / f"{name}.onnx"
        try:
            export(name, path, options.opset, options.exporter == "dynamo")
        except RuntimeError as error:  # Such as an operator that the opset lacks.
            print(f"{name}: {str(error).splitlines()[0]}", file=sys.stderr)
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
