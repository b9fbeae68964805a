"""The two networks, both FCOS: a small one, and the paper's on any backbone of timm.

Each returns, for each level, a logit for each output, then centre-ness and overlap, then the
logarithms of the distances to a box's top, left, bottom and right, in half diameters.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwright.errors import InputError, UsageError, first_line
from cellwright.methods.detector.model import Design, Detector

if "vispy.gloo" in sys.modules:
    # torch would load triton, which we never use, and whose LLVM crashes beside OpenGL's.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]

CENTRENESS, OVERLAP, SIDES = -6, -5, slice(-4, None)
_RARE = -4.6  # The logit of 0.01, at which every class starts.


def _compress(signal: Tensor) -> Tensor:
    """Keep faint signal linear, and bright signal in bounds."""
    return torch.log1p(signal.abs() / 2).copysign(signal)


def _layer(inputs: int, outputs: int, *, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _head(inputs: int, outputs: int, size: int, classes: int = 0) -> nn.Conv2d:
    head = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    nn.init.normal_(head.weight, std=0.01)
    head.bias = nn.Parameter(_RARE * (torch.arange(outputs) < classes))
    return head


class Small(nn.Module):
    """Six convolutions and one level. Cells are resampled to one size, so it needs no pyramid."""

    strides = (2,)
    reach = 24  # In pixels: nothing farther away affects an answer.

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(inputs, width // 2), _layer(width // 2, width, stride=2))
        self.body = nn.ModuleList(_layer(width, width, dilation=gap) for gap in (1, 2, 4, 1))
        self.head = _head(width, outputs + 6, 1, outputs)

    def forward(self, signal: Tensor) -> list[Tensor]:
        """Answer for (B, C, Y, X) signals.

        Once trained, it also looks at them upside down. Odd sides keep that on the same lattice.
        """
        inputs = _compress(signal).contiguous(memory_format=torch.channels_last)
        answer = self._answer(inputs)
        if not self.training:
            turned = self._answer(inputs.flip(2, 3)).flip(2, 3)
            answer = (answer + torch.cat([turned[:, :-4], turned[:, SIDES].roll(2, 1)], 1)) / 2
        return [answer]

    def _answer(self, inputs: Tensor) -> Tensor:
        values = self.stem(inputs)
        for layer in self.body:
            values = values + layer(values)
        answer: Tensor = self.head(functional.dropout2d(values, 0.12, self.training))
        return answer


class Pyramid(nn.Module):
    """A backbone, a feature pyramid, and two towers. Overlap is one more layer on the first."""

    strides = (8, 16, 32, 64, 128)
    reach = 128

    def __init__(self, backbone: Any, outputs: int, width: int) -> None:
        from torchvision.ops import feature_pyramid_network as fpn  # noqa: PLC0415  Slow to load.

        super().__init__()
        self.backbone, self._depths = backbone, backbone.feature_info.channels()[-3:]
        self.pyramid = fpn.FeaturePyramidNetwork(
            self._depths, width, fpn.LastLevelP6P7(width, width)
        )
        self.class_tower, self.box_tower = (self._tower(width) for _ in range(2))
        self.classes, self.overlap = _head(width, outputs, 3, outputs), _head(width, 1, 3)
        self.centreness, self.sides = _head(width, 1, 3), _head(width, 4, 3)
        self.scales = nn.Parameter(torch.ones(len(self.strides)))

    def forward(self, signal: Tensor) -> list[Tensor]:
        """Answer for (B, C, Y, X) signals, whose sides are multiples of 32."""
        levels = {}
        stages = zip(self.backbone(_compress(signal))[-3:], self._depths, strict=True)
        for stride, (stage, depth) in zip(self.strides, stages, strict=False):
            values = stage if stage.shape[1] == depth else stage.movedim(-1, 1)
            size = [side // stride for side in signal.shape[2:]]  # A transformer has one size.
            levels[str(stride)] = functional.interpolate(values, size, mode="bilinear")
        answers = []
        for scale, values in zip(self.scales, self.pyramid(levels).values(), strict=True):
            what, where = self.class_tower(values), self.box_tower(values)
            heads = self.classes(what), self.centreness(what), self.overlap(what)
            answers.append(torch.cat([*heads, scale * self.sides(where)], dim=1))
        return answers

    @staticmethod
    def _tower(width: int) -> nn.Module:
        groups = next(n for n in range(max(width // 8, 1), 0, -1) if width % n == 0)
        layers = (
            (_head(width, width, 3), nn.GroupNorm(groups, width), nn.ReLU()) for _ in range(4)
        )
        return nn.Sequential(*(part for layer in layers for part in layer))


Network = Small | Pyramid


def build(design: Design, *, pretrained: bool) -> Network:
    """Make a network that has not seen any clicks."""
    plan, inputs = design.plan, design.channels * (3 if design.stack else 1)
    if not plan.backbone:
        return Small(inputs, len(design.outputs), plan.width)
    source = _source(plan.backbone) if pretrained else design.architecture
    return Pyramid(_backbone(source, inputs, pretrained), len(design.outputs), plan.width)


def restore(detector: Detector) -> Network:
    """Rebuild a trained network, on the CPU and without any download."""
    if detector.design.plan.backbone and not _timm().is_model(detector.design.architecture):
        raise InputError("This recipe's backbone is not known here. Upgrade timm.")
    network = build(detector.design, pretrained=False)
    try:
        shapes = {name: value.shape for name, value in network.state_dict().items()}
        weights = {n: torch.tensor(detector.weights[n]).reshape(s) for n, s in shapes.items()}
    except (KeyError, RuntimeError) as error:
        raise InputError("The weights in this recipe are damaged. Teach it again.") from error
    network.load_state_dict(weights)
    return network


def architecture_of(backbone: str) -> str:
    """Return the name under which timm builds a backbone."""
    if not backbone:
        return ""
    if _source(backbone) == backbone:
        return backbone.partition(".")[0]
    try:
        return str(_timm().models._hub.load_model_config_from_path(Path(backbone).expanduser())[1])
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{backbone} holds no timm model. It needs config.json and model.safetensors."
        ) from error


def choose_device(name: str) -> torch.device:
    """Return the device that is asked for, or the fastest."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.mps.is_available(), "cpu": True}
    if name == "fastest":
        name = next(each for each, there in present.items() if there)
    if not present[name]:
        raise UsageError(f"This computer has no {name} device. Set device=fastest.")
    return torch.device(name)


def mixed_precision(device: torch.device) -> torch.autocast:
    """Use half precision on CUDA."""
    return torch.autocast("cuda", torch.float16, enabled=device.type == "cuda")


def _timm() -> Any:
    import timm  # noqa: PLC0415  Slow to load, and the small network does without.

    return timm


def _source(backbone: str) -> str:
    if Path(backbone).expanduser().is_dir():
        return f"local-dir:{Path(backbone).expanduser()}"
    if ":" in backbone or not _timm().is_model(backbone):
        raise UsageError(
            f'The backbone "{backbone}" is neither a folder nor a model of timm, such as '
            "resnet18.a1_in1k."
        )
    return backbone


def _backbone(source: str, inputs: int, pretrained: bool) -> Any:
    options: dict[str, Any] = {"features_only": True, "in_chans": inputs, "pretrained": pretrained}
    if source.startswith(("vit_", "deit", "eva")):
        options |= {"dynamic_img_size": True, "dynamic_img_pad": True}
    try:
        backbone = _timm().create_model(source, **options)
    except Exception as error:  # timm, its hub client and each of its models raise their own.
        raise InputError(
            f'The backbone "{source}" could not be loaded ({first_line(error)}). Check the '
            "connection, give the folder of a downloaded copy, or use the default network."
        ) from error
    try:
        with torch.no_grad():
            backbone.eval()(torch.zeros(1, inputs, 64, 96))[-3]
    except (RuntimeError, AssertionError, IndexError) as error:
        raise InputError(
            f'The backbone "{source}" takes images of one size only. Choose a convolutional one.'
        ) from error
    return backbone
