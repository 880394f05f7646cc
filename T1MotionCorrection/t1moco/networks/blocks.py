from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def double_convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
        nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    )


def downsampling(widths: Sequence[int]) -> list[nn.Sequential]:
    return [double_convolution(inputs, outputs, stride=2) for inputs, outputs in pairwise(widths)]


def start_small(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    """So that an untrained network changes next to nothing."""
    with torch.no_grad():
        for values in layer.parameters():
            values.mul_(0.02)
    return layer


def channels_last(images: Tensor) -> Tensor:
    return images.contiguous(memory_format=torch.channels_last)


def for_inference(network: nn.Module) -> nn.Module:
    """Frozen, with each batch normalisation folded into the convolution before it."""
    network.eval().requires_grad_(False)
    for layers in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        for i, (first, second) in enumerate(pairwise(list(layers))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                layers[i], layers[i + 1] = nn.utils.fuse_conv_bn_eval(first, second), nn.Identity()
    return network.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class Pointwise(nn.Conv2d):
    """A 1 × 1 convolution, as the matrix product that a CPU does sooner."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 1, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        return functional.linear(input.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)


class CBAM(nn.Module):
    """Attention over channels, then over places (Woo et al., ECCV 2018)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.channels = nn.Sequential(nn.Conv2d(width, width // 4, 1), nn.ReLU(), nn.Conv2d(width // 4, width, 1))
        self.places = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        x = (
            x
            * (
                self.channels(x.mean((2, 3), keepdim=True)) + self.channels(functional.max_pool2d(x, x.shape[2:]))
            ).sigmoid()
        )
        return x * self.places(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)).sigmoid()


class UNet(nn.Module):
    """Gives `widths[0]` features a pixel. With `attention`, CBAM ends the input layer and the last upsampling."""

    def __init__(self, inputs: int, widths: Sequence[int], attention: bool = False) -> None:
        super().__init__()
        gate = CBAM if attention else nn.Identity
        self.first = nn.Sequential(double_convolution(inputs, widths[0]), gate(widths[0]))
        self.down = nn.ModuleList(downsampling(widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(wide, narrow, 2, 2) for wide, narrow in pairwise(widths[::-1]))
        self.merge = nn.ModuleList(double_convolution(2 * width, width) for width in widths[-2::-1])
        self.last = gate(widths[0])

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.first(channels_last(x))]
        for down in self.down:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([up(x), levels.pop()], 1))
        return self.last(x)
