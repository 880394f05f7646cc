"""SeriesN: registers all of a slice's frames at once, whatever their number and order.

Every frame runs through the same small U-Net, and each block mixes in the others. The network is applied again
to the frames that it has moved. Frames are (series, frame, y, x) in ascending time.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from t1moco.fields import compose, resize, warp
from t1moco.networks.blocks import Pointwise, channels_last, start_small
from t1moco.networks.inputs import looks, series_level

_WIDTHS = (32, 64, 96)
_BLOCK_WIDTHS = (32, 64, 96, 96, 96, 64)
_TYPICAL_T1_MS = (150, 400, 1000, 2500, 6000)


class FrameAttention(nn.Module):
    """From the times alone: a code for each frame, and each block's attention weights between the frames."""

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.frame = nn.Sequential(nn.Linear(len(_TYPICAL_T1_MS) + 3, 32), nn.SiLU(), nn.Linear(32, 32))
        self.pair = nn.Sequential(nn.Linear(66, 64), nn.SiLU(), nn.Linear(64, heads))

    def forward(self, times_ms: Tensor) -> tuple[Tensor, Tensor]:
        count = times_ms.shape[1]
        rank = torch.linspace(-1, 1, count, device=times_ms.device).expand_as(times_ms)
        log_time = times_ms.clamp(50, 20000).log() - 7
        decays = [2 * torch.exp(-(times_ms / t1).clamp(max=20)) - 1 for t1 in _TYPICAL_T1_MS]
        code = self.frame(torch.stack([*decays, log_time, rank, torch.full_like(rank, count / 4 - 2)], -1))
        own, other = torch.broadcast_tensors(code[:, :, None], code[:, None])
        gap = (log_time[:, :, None] - log_time[:, None]).abs()[..., None]
        return code, 3 * self.pair(torch.cat([own, other, gap, gap == 0], -1)).permute(3, 0, 1, 2)


def _by_frame(x: Tensor, count: int) -> Tensor:
    """(series × frame, channel, y, x) as (series, frame, y, x, channel), which is how it lies in memory."""
    return x.permute(0, 2, 3, 1).unflatten(0, (-1, count))


def _as_images(x: Tensor) -> Tensor:
    return x.flatten(0, 1).permute(0, 3, 1, 2)


class Exchange(nn.Module):
    """A residual block in which a frame is mixed with those that it attends to, and with the mean of all."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Conv2d(width, width, 3, padding=1)
        self.told = Pointwise(width, width, bias=False)
        self.common = nn.Conv2d(width, 2 * width, 3, padding=1)
        self.timing = nn.Linear(32, width)
        self.out = Pointwise(width, width)

    def forward(self, x: Tensor, code: Tensor, attention: Tensor) -> Tensor:
        count = code.shape[1]
        own, told = _by_frame(self.own(x), count), _by_frame(self.told(x), count)
        shift, gate = _by_frame(self.common(_as_images(_by_frame(x, count).mean(1, keepdim=True))), 1).chunk(2, -1)
        # One block-diagonal matrix for the whole batch is far quicker on a GPU than many thin products.
        apart = torch.eye(len(attention), device=x.device)[:, None, :, None]
        mixing = (apart * attention.softmax(-1)[:, :, None]).view(len(x), len(x)).to(own.dtype)
        heard = torch.addmm(own.reshape(len(x), -1), mixing, told.reshape(len(x), -1)).view_as(own)
        hidden = heard.add_(shift).add_(self.timing(code)[:, :, None, None]).relu_() * (2 * gate.sigmoid())
        return self.out(_as_images(hidden)).add_(x)


class Correlation(nn.Module):
    """Adds how well each frame matches a weighted mean of the frames at every shift within a radius."""

    def __init__(self, width: int, radius: int) -> None:
        super().__init__()
        self.radius = radius
        self.describe = nn.Conv2d(width, 16, 3, padding=1)
        self.out = Pointwise((2 * radius + 1) ** 2, width)

    def forward(self, x: Tensor, attention: Tensor) -> Tensor:
        count, side = attention.shape[1], 2 * self.radius + 1
        own = functional.normalize(_by_frame(self.describe(x), count), dim=-1, eps=0.1).to(x.dtype)
        template = (attention.mean(1).softmax(-1).to(x.dtype)[..., None, None, None] * own).sum(1).to(x.dtype)
        padded = functional.pad(3 * template, (0, 0, *[self.radius] * 4))
        shifted = padded.unfold(1, side, 1).unfold(2, side, 1).flatten(-2)
        matches = own.permute(0, 2, 3, 1, 4) @ shifted
        return x + self.out(_as_images(matches.permute(0, 3, 1, 2, 4)))


class SeriesN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        near, middle, far = _WIDTHS
        self.kinship = FrameAttention(len(_BLOCK_WIDTHS) + 1)  # stored weights have this name
        self.stem = nn.Conv2d(4, near, 4, 2, 1)
        self.correlation = Correlation(near, radius=3)
        self.blocks = nn.ModuleList(Exchange(width) for width in _BLOCK_WIDTHS)
        self.down = nn.ModuleList([nn.Conv2d(near, middle, 2, 2), nn.Conv2d(middle, far, 2, 2)])
        self.up = Pointwise(far, middle)
        self.head = start_small(nn.Conv2d(middle, 8, 3, padding=1))

    def forward(self, frames: Tensor, times_ms: Tensor, passes: int) -> list[Tensor]:
        """After each pass, the fields to the frames' mean position: (series, frame, 2, y/2, x/2) in those pixels."""
        halved = functional.avg_pool2d(frames, 2)
        code, attention = self.kinship(times_ms)
        history = [halved.new_zeros(*halved.shape[:2], 2, *halved.shape[2:])]
        for _ in range(passes):
            fields = history[-1].detach().flatten(0, 1)
            moved = warp(halved.flatten(0, 1)[:, None], fields).view_as(halved)
            # Seeing how far it has moved a frame lets the network take a needless move back.
            inputs = torch.cat(
                [looks(moved, series_level(moved)).flatten(0, 1) - 1, functional.softsign(2 * fields)], 1
            )
            change = resize(self._change(inputs, code, attention), *halved.shape[2:])
            history.append(compose(fields, change).view_as(history[0]))
        return history[1:]

    def _change(self, inputs: Tensor, code: Tensor, attention: Tensor) -> Tensor:
        def block(index: int, x: Tensor) -> Tensor:
            return self.blocks[index](x, code, attention[index])

        x = block(0, functional.leaky_relu(self.stem(channels_last(inputs)), 0.3, inplace=True))
        x = block(1, self.down[0](self.correlation(x, attention[-1])))
        far = block(4, block(3, block(2, self.down[1](x))))
        x = block(5, x + functional.interpolate(self.up(far), scale_factor=2, mode="bilinear").to(x.dtype))
        change = functional.pixel_shuffle(self.head(x).float().contiguous(), 2)
        change = functional.avg_pool2d(change, 3, 1, 1, count_include_pad=False).unflatten(0, code.shape[:2])
        return (change - change.mean(1, keepdim=True)).flatten(0, 1) / 2
