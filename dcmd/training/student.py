"""The network that ships: MobileNetV3-Large with heads for turn, category, up and scene."""

from itertools import pairwise
from pathlib import Path

import timm
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from dcmd.base.images import TURNS
from dcmd.vision.evidence import CATEGORIES

BACKBONE = "mobilenetv3_large_100.ra_in1k"
EMBEDDING_SIZE = 512
SCENE_SIZE = 128
_FROZEN_STAGES = 3


class Student(nn.Module):
    """Takes a batch of square RGB pictures with values from 0 to 255, channels first."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=pretrained)
        stages = list(backbone.get_submodule("blocks").children())
        stem = [backbone.get_submodule(name) for name in ("conv_stem", "bn1")]
        # The early layers cost most of a training step and have least to learn.
        self.frozen = nn.Sequential(*stem, *stages[:_FROZEN_STAGES]).eval()
        _fold_normalisation(self.frozen)
        self.frozen.requires_grad_(False)
        self.tuned = nn.Sequential(*stages[_FROZEN_STAGES:])
        for layer in self.tuned.modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (5, 5):
                layer.requires_grad_(False)  # Their gradients alone take a fifth of a step.
        wide = backbone.get_submodule("conv_head").state_dict()
        self.embed = nn.Linear(wide["weight"].shape[1], EMBEDDING_SIZE)
        self.embed.load_state_dict({k: v[:EMBEDDING_SIZE].squeeze() for k, v in wide.items()})
        self.head_sizes = [len(TURNS), len(CATEGORIES), 1, SCENE_SIZE]
        self.heads = nn.Linear(EMBEDDING_SIZE, sum(self.head_sizes))
        self.mean = nn.Buffer(255 * torch.tensor((0.485, 0.456, 0.406)).view(1, 3, 1, 1))
        self.scale = nn.Buffer(1 / (255 * torch.tensor((0.229, 0.224, 0.225)).view(1, 3, 1, 1)))

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """Return the outputs of all heads side by side, and the embedding that feeds them."""
        maps = self.tuned(self.frozen((rgb - self.mean) * self.scale))
        pooled = nn.functional.adaptive_avg_pool2d(maps, 1).flatten(1)
        embedding = nn.functional.hardswish(self.embed(pooled))
        return self.heads(nn.functional.dropout(embedding, 0.1, self.training)), embedding

    def export(self, path: Path) -> None:
        torch.onnx.export(
            self.eval(),
            (torch.zeros(1, 3, 128, 128),),
            path,
            input_names=["rgb"],
            output_names=["heads", "embedding"],
            dynamic_axes={"rgb": {2: "height", 3: "width"}},
            opset_version=17,
            dynamo=False,
        )


def _fold_normalisation(layers: nn.Module) -> None:
    """Merge each of timm's normalise-and-activate layers into the convolution before it."""
    for parent in list(layers.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                parent.add_module(conv_name, fuse_conv_bn_eval(conv, norm))
                parent.add_module(norm_name, norm.get_submodule("act"))
