"""Doing no harm: corrections that the images don't prove are taken back."""

from torch import Tensor

from t1moco.motion.groupwise.recovery import Recovery
from t1moco.motion.groupwise.similarity import Similarity

WINDOW_MM = 25.0

# Each pair runs from no proof to full proof.
JOINT_GAIN = (0.15, 0.35)
"""The fall in the logarithm of the misfit. Free fields find up to 0.14 in scans with no visible motion."""
FRAME_GAIN = (0.05, 0.3)
"""The misfit that one frame's own departure removes, as a multiple of the misfit that it leaves."""
DISTANCE_MM = (1.0, 2.0)
"""Noise and contrast mimic small shifts, so a large one need only show that it helps at all."""
TYPICAL_DISTANCE_MM = (0.3, 0.7)
"""Where most frames moved, there is no resting place that any one of them is likely to have kept."""


def keep_proven(similarity: Similarity, recovery: Recovery, nodes: Tensor, reference: int) -> Tensor:
    """Returns each frame to the frames' median position, wherever its departure is of too little use."""

    grid = similarity.grid
    median = nodes.quantile(0.5, dim=-1, keepdim=True)
    departures = nodes - median
    at_rest = median.expand_as(nodes)
    moved, unmoved = similarity.mixes(nodes), similarity.mixes(at_rest)
    # The curve knows a null band from motion. The mixes still speak with few frames, or with a spoilt one.
    joint_gain = (
        unmoved.log_variance() - moved.log_variance() + (recovery.variance(at_rest) / recovery.variance(nodes)).log()
    )
    curvature = moved.cost(1).hessian.diagonal(dim1=3, dim2=5)
    frame_gain = (departures[:, :, None] * curvature * departures[:, :, :, None]).sum((2, 3)) / grid.cell_pixels**2

    distances_mm = grid.pooled(departures.norm(dim=2), WINDOW_MM)
    large = _ramp(distances_mm, DISTANCE_MM)
    restless = _ramp(distances_mm.quantile(0.5, dim=-1, keepdim=True), TYPICAL_DISTANCE_MM)
    jointly = _ramp(grid.pooled(joint_gain[..., None], WINDOW_MM) + JOINT_GAIN[0] * large, JOINT_GAIN)
    singly = _ramp(grid.pooled(frame_gain, WINDOW_MM), FRAME_GAIN).maximum(large).maximum(restless)
    kept = departures * (jointly * singly)[:, :, None]
    return kept - kept[..., reference, None]


def _ramp(evidence: Tensor, bounds: tuple[float, float]) -> Tensor:
    return ((evidence - bounds[0]) / (bounds[1] - bounds[0])).clamp(0, 1)
