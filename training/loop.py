"""The one training loop: seeded, resumable, with validation."""

import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field

import torch
from torch import Tensor
from tqdm import tqdm

from t1moco.devices import choose_device
from t1moco.errors import InputError
from training.config import Config
from training.curves import Row, write_curves
from training.objectives import OBJECTIVES, Objective
from training.optimiser import Optimiser
from training.simulator import Anatomy

CHECKPOINT_VERSION = 1
_VALIDATION_BATCHES = 4
_MAY_CHANGE_ON_RESUMING = ("steps", "minutes", "device", "validations", "out", "anatomy", "vgg", "start_from")


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    history: list[Row] = field(default_factory=list)

    def share(self, config: Config) -> float:
        return min(1.0, max(self.step / config.steps, self.seconds / (60 * config.minutes)))


def train(config: Config) -> list[Row]:
    """Trains to the end of the schedule, from the checkpoint in `config.out` if there is one. Gives the curves."""
    device = choose_device(config.device)
    config.out.mkdir(parents=True, exist_ok=True)
    anatomy = Anatomy.load(config.anatomy, device)
    scans = None
    if config.scans:
        from training.scans import Scans  # only a site's own scans need the DICOM libraries

        scans = Scans.load(config.scans, device)
    torch.manual_seed(config.seed)
    objective = OBJECTIVES[config.model](config, device)
    optimiser = Optimiser(objective.networks.parameters(), config)
    progress = _resume(config, objective, optimiser)

    losses: dict[str, list[Tensor]] = defaultdict(list)
    with tqdm(total=config.steps, initial=progress.step, desc=config.model, disable=None) as bar:
        while (share := progress.share(config)) < 1:
            started = time.perf_counter()
            objective.progress = share
            objective.networks.train()
            # A seed for each step makes a resumed run see the batches that an unbroken one would.
            torch.manual_seed(config.seed * 10**9 + progress.step + _VALIDATION_BATCHES)
            if scans and torch.rand(()) < config.scan_share:
                batch = scans.draw(config.series, config.size, objective.frame_count())
            else:
                batch = objective.simulate(anatomy.training)
            terms = objective.losses(batch)
            terms["loss"] = torch.stack(list(terms.values())).sum()
            optimiser.step(terms["loss"], share)
            for name, value in terms.items():
                losses[name].append(value.detach())
            progress.step += 1
            progress.seconds += time.perf_counter() - started
            bar.update()
            if int(progress.share(config) * config.validations) > int(share * config.validations):
                row = (
                    {"step": progress.step, "seconds": progress.seconds} | _means(losses) | validate(objective, anatomy)
                )
                losses.clear()
                progress.history.append(row)
                tqdm.write(" ".join([config.model, *(f"{name}={value:.5g}" for name, value in row.items())]))
                _save(config, objective, optimiser, progress)
    return progress.history


@torch.no_grad()
def validate(objective: Objective, anatomy: Anatomy) -> Row:
    """Scores on the same simulated scans each time, of people who are kept out of training."""
    objective.networks.eval()
    scores = defaultdict(list)
    for seed in range(_VALIDATION_BATCHES):
        torch.manual_seed(seed)
        for name, value in objective.scores(objective.simulate(anatomy.validation)).items():
            scores[f"validation_{name}"].append(value)
    return _means(scores)


def _means(series: dict[str, list[Tensor]]) -> Row:
    return {name: torch.stack(values).float().mean().item() for name, values in series.items()}


def _settings(config: Config) -> dict[str, str]:
    return {name: str(value) for name, value in asdict(config).items() if name not in _MAY_CHANGE_ON_RESUMING}


def _save(config: Config, objective: Objective, optimiser: Optimiser, progress: Progress) -> None:
    if not all(values.isfinite().all() for values in objective.networks.state_dict().values()):
        raise InputError("the weights are no longer finite, and were not saved: lower the learning_rate")
    state = {
        "format_version": CHECKPOINT_VERSION,
        "settings": _settings(config),
        "progress": asdict(progress),
        "networks": objective.networks.state_dict(),
        "optimiser": optimiser.state_dict(),
    }
    objective.write_weights()
    write_curves(progress.history, config.out, config.model)
    partial = config.out / f"{config.model}.checkpoint-partial"
    torch.save(state, partial)
    partial.replace(partial.with_suffix(".checkpoint"))


def _resume(config: Config, objective: Objective, optimiser: Optimiser) -> Progress:
    file = config.out / f"{config.model}.checkpoint"
    if not file.exists():
        return Progress()
    state = torch.load(file, objective.device, weights_only=True)
    settings = _settings(config)
    if changed := [name for name, value in state["settings"].items() if settings.get(name, value) != value]:
        raise InputError(f"{file}: belongs to a run with another {', '.join(changed)}; choose another --out")
    objective.networks.load_state_dict(state["networks"])
    optimiser.load_state_dict(state["optimiser"])
    return Progress(**state["progress"])
