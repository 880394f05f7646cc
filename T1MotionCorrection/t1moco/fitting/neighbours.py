"""What a pixel may take from its neighbours: the polarity of its samples, and the pulse's efficiency. Never T1."""

import torch
from torch import Tensor
from torch.nn import functional

from t1moco.fitting.models import SignalModel
from t1moco.fitting.pixels import Pixels
from t1moco.fitting.projection import Solution, negate_first, solve, tangent_at, total
from t1moco.smoothing import blur

PixelSize = tuple[float, float]

_POLARITY_MM, _ALONE, _SPECK = 3.0, 0.85, 0.3
_OWN_EVIDENCE = 12.0
"""By how many variances of the noise a pixel's own polarity must fit better than its neighbours'."""

_COARSE_MM, _LOCAL_MM, _TISSUE_MM = 2.6, 1.3, 2.2
_T1_REACH, _SIGNAL_REACH = 0.25, 0.2
"""Pixels share a depth if the logarithms of their T1 and of their signal lie about so near."""
_CIRCLES = ((90.0, 6.0), (20.0, 4.0))
"""How far they share it, in mm, from wide to narrow. Then what the depth found so far counts for, at first the usual
one: as so many mm² of pixels that each measure the depth in one sample."""
_MISFIT, _EDGE_PER_MM = 0.03, 0.016
"""A pixel counts half with this misfit, as a share of its signal, and a quarter where log T1 is this steep."""
_FARTHEST_DEPTH = 0.6


def with_shared_polarity(
    pixels: Pixels, own: Solution, shape: torch.Size, pixel_mm: PixelSize, negated: Tensor | None = None
) -> Solution:
    """Changes `own` to the neighbours' polarity wherever the pixel's own does not fit decisively better.

    That is to negate the first `negated` samples: by default, as many as nearly all the neighbours do, and only
    where that changes log T1* by `_SPECK`. Scanners take each pixel's own polarity, and our maps should be like theirs.
    """
    own_negated, cost = total(own.signed.signbit()).float(), pixels.cost(own)
    around = blur(torch.cat([own_negated, cost]).view(2, *shape), _POLARITY_MM, pixel_mm).flatten(1)
    specks_only = negated is None
    if negated is None:
        negated = around[:1].round().where((around[:1] - own_negated).abs() > _ALONE, own_negated)
    odd = (negated != own_negated)[0].nonzero()[:, 0]
    doubted = pixels[odd]
    other = doubted.solution(negate_first(doubted.samples, negated[:, odd]))
    variance = around[1, odd] / max(len(pixels.times) - pixels.parameters, 1)
    taken = (doubted.cost(other) - cost[:, odd] < _OWN_EVIDENCE * variance)[0]
    if specks_only:
        taken &= (other.log_t1_star - own.log_t1_star[:, odd])[0].abs() > _SPECK
    return Solution(*(old.index_copy_(1, odd[taken], new[:, taken]) for old, new in zip(own, other, strict=True)))


def shared_recovery(
    frames: Tensor, times: Tensor, model: SignalModel, known: Tensor | None, pixel_mm: PixelSize
) -> tuple[Tensor, Tensor]:
    """For each pixel, B/A as the pixels of like tissue show it together, and S/A as the blurred frames show it.

    Blood, muscle and fat differ in B/A by several percent, and T1 would be off by more if they shared one. The
    tissue's depth in a wide circle is found first, and gives way wherever the nearby pixels know better.
    `known` is 0 for a clipped sample, and otherwise 1.
    """
    shape = frames.shape[1:]
    height, width = (max(1, min(n, round(n * mm / _COARSE_MM))) for n, mm in zip(shape, pixel_mm[::-1], strict=True))
    coarse_mm = (pixel_mm[0] * shape[1] / width, pixel_mm[1] * shape[0] / height)
    local = blur(frames, _LOCAL_MM, pixel_mm, (height, width))
    if known is not None:
        known = (blur(known, _LOCAL_MM, pixel_mm, (height, width)) > 0.97).flatten(1).float()
    depth = frames.new_full((1, height * width), model.usual_depth)

    tissue = Pixels(blur(local, _TISSUE_MM, coarse_mm).flatten(1), times, model, depth, known).best_solution(quick=True)
    likeness = torch.cat([tissue.log_t1_star / _T1_REACH, tissue.a.clamp(0.01, 2).log() / _SIGNAL_REACH])
    y, x = (torch.arange(n, device=frames.device) - (n - 1) / 2 for n in (height, width))
    places = torch.cartesian_prod(y * coarse_mm[1], x * coarse_mm[0]).T
    circles = [(_Neighbourhoods(torch.cat([likeness, places / mm])), prior) for mm, prior in _CIRCLES]
    steepness = _steepness(tissue.log_t1_star.view(height, width), coarse_mm)
    areas = coarse_mm[0] * coarse_mm[1] / (1 + (steepness / _EDGE_PER_MM) ** 2) ** 2
    weights = model.weights(_curve(times, depth, tissue.log_t1_star)) * (1 if known is None else known)

    solution = Pixels(local.flatten(1), times, model, depth, known).best_solution()
    for again in (False, True):
        if again:
            solution = solve(solution.signed, times, solution.log_t1_star, 3, depth, known)
        wanted, precision = _wanted_depth(solution, times, depth, known, weights)
        precision = (precision * areas).nan_to_num(0, 0, 0) * ((wanted - depth).abs() < _FARTHEST_DEPTH)
        weighted, depth = precision * wanted.nan_to_num(0, 0, 0), torch.full_like(depth, model.usual_depth)
        for circle, prior in circles:
            depth = (circle.sums(weighted) + prior * depth) / (circle.sums(precision) + prior)
    found = torch.cat([depth, tissue.log_t1_star]).view(1, 2, height, width)
    depth, log_t1 = functional.interpolate(found, shape, mode="bilinear").view(2, 1, -1)
    return depth, _curve(times, depth, log_t1)


def _curve(times: Tensor, depth: Tensor, log_t1: Tensor) -> Tensor:
    return 1 - depth * (times * torch.exp(-log_t1)).clamp_(max=30).neg_().exp_()


def _wanted_depth(
    solution: Solution, times: Tensor, depth: Tensor, known: Tensor | None, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """The B/A at which each pixel's weighted fit gives the T1 of a plain three-parameter fit, and its precision.

    It is one linear step from the unweighted `solution` at `depth`, and so averages without a bias.
    """
    plain, weighted = (tangent_at(solution.log_t1_star, times, depth, each) for each in (known, weights))
    residual, deeper = solution.residual / solution.b, -plain.decay / depth
    unique = deeper
    for direction, norm in ((plain.curve, plain.curve_norm), (plain.turn, plain.turn_norm)):
        unique = unique - direction * total(direction * unique, known) / norm
    information = total(unique.square(), known)
    step = total(unique * residual, known) / information
    misfit = total((residual - step * unique).square(), known) * depth**2 / max(len(times) - 3, 1)
    # What a weighted fit would make of the samples, less what the plain one would, in log T1
    surplus = total(weighted.turn * residual, weights) / weighted.turn_norm
    surplus += step * total(plain.turn * deeper, known) / plain.turn_norm
    step = surplus * weighted.turn_norm / total(weighted.turn * deeper, weights)
    return depth + step, information * depth**2 / (1 + misfit / _MISFIT**2)


def _steepness(image: Tensor, pixel_mm: PixelSize) -> Tensor:
    padded = functional.pad(image[None], (1, 1, 1, 1), mode="replicate")[0]
    along_x, along_y = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    return torch.hypot(along_x / pixel_mm[0], along_y / pixel_mm[1]).flatten() / 2


class _Neighbourhoods:
    """Sums over points whose features (feature, point) differ by about 1 or less, through a bilateral grid.

    It works on the CPU, where the order of the additions is fixed.
    """

    def __init__(self, features: Tensor) -> None:
        features = features.nan_to_num().cpu()
        cells = features.floor()
        shares = features - cells
        cells = (cells - cells.amin(1, keepdim=True)).long()
        self._nodes, self._shares = torch.zeros_like(cells[:1]), torch.ones_like(shares[:1])
        for cell, share in zip(cells, shares, strict=True):
            lower = self._nodes * (cell.max() + 2) + cell
            self._nodes = torch.cat([lower, lower + 1])
            self._shares = torch.cat([self._shares * (1 - share), self._shares * share])

    def sums(self, values: Tensor) -> Tensor:
        on_nodes = torch.bincount(self._nodes.flatten(), (self._shares * values.cpu()).flatten())
        return total(on_nodes[self._nodes], self._shares).to(values.device)
