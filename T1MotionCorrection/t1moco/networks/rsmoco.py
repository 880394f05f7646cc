"""The networks of RS-MOCO (Huang et al.), and VoxelMorph (Balakrishnan et al.), its baseline.

They take pairs of normalised images (n, 2, y, x). Fields are in pixels, and take the moving image to the fixed one.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from t1moco.fields import pixel_grid
from t1moco.networks.blocks import UNet, channels_last, downsampling, start_small
from t1moco.networks.grid import WINDOW
from t1moco.networks.inputs import EVIDENCE_CHANNELS


class AffN(nn.Module):
    """Six affine parameters for a window about the heart, given as a field."""

    def __init__(self, dropout: float = 0.05) -> None:
        super().__init__()
        self.features = nn.Sequential(*downsampling((4, 16, 32, 64, 96, 128, 128)), nn.Flatten(), nn.Dropout(dropout))
        inputs = 128 * (WINDOW // 64) ** 2
        self.dense = nn.Sequential(
            nn.Linear(inputs, 512), nn.ReLU(), nn.Dropout(dropout), start_small(nn.Linear(512, 6))
        )

    def forward(self, moving: Tensor, fixed: Tensor) -> Tensor:
        theta = 4 * self.dense(self.features(channels_last(torch.cat([moving, fixed], 1)))).float().view(-1, 3, 2, 1, 1)
        x, y = (pixel_grid(WINDOW, WINDOW, moving.device) - (WINDOW - 1) / 2) / (WINDOW / 2)
        return theta[:, 0] * x + theta[:, 1] * y + theta[:, 2]


class RegN(nn.Module):
    """Two fields: moving to fixed, and back. `after_affine` records whether it learnt on AffN's output."""

    def __init__(self, attention: bool = True, after_affine: bool = True) -> None:
        super().__init__()
        self.after_affine = after_affine
        self.features = UNet(4, (16, 32, 64, 128, 176), attention)
        self.fields = start_small(nn.Conv2d(16, 4, 3, padding=1))

    def forward(self, moving: Tensor, fixed: Tensor) -> tuple[Tensor, Tensor]:
        fields = _smoothed(4 * self.fields(self.features(torch.cat([moving, fixed], 1))))
        return fields[:, :2], fields[:, 2:]


class SegN(nn.Module):
    """Logits of background, pool and myocardium from `inputs.evidence` or `inputs.lone_evidence`."""

    def __init__(self, attention: bool = True) -> None:
        super().__init__()
        self.features = UNet(EVIDENCE_CHANNELS, (16, 32, 64, 128, 256), attention)
        self.classes = nn.Conv2d(16, 3, 1)

    def forward(self, evidence: Tensor) -> Tensor:
        return 4 * self.classes(self.features(evidence)).float()


class VoxelMorph(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = UNet(4, (16, 32, 48, 64, 64))
        self.field = start_small(nn.Conv2d(16, 2, 3, padding=1))

    def forward(self, moving: Tensor, fixed: Tensor) -> Tensor:
        return _smoothed(2 * self.field(self.features(torch.cat([moving, fixed], 1))))


def _smoothed(fields: Tensor) -> Tensor:
    """Transposed convolutions leave a chequer pattern, which would show in the Jacobian."""
    return functional.interpolate(functional.avg_pool2d(fields.float(), 2), scale_factor=2, mode="bilinear")
