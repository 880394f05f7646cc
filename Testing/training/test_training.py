import json
from dataclasses import replace

import h5py
import nibabel
import numpy as np
import pytest
import torch

import t1moco
from t1moco.errors import InputError
from t1moco.networks import store
from t1moco.phantom import draw
from training import ablations, loop
from training.__main__ import parse
from training.batch import Batch
from training.feed import Feed
from training.losses import dice
from training.objectives import OBJECTIVES
from training.optimiser import Optimiser
from training.scans import Scans
from training.simulator import draw_scene

CPU = torch.device("cpu")


@pytest.fixture
def configure(anatomy_file, random_vgg, tmp_path):
    def configure(model, *more):
        size = "128" if model in ("affn", "regn", "rsmoco") else "48"
        paths = ["--anatomy", str(anatomy_file), "--vgg", str(random_vgg), "--out", str(tmp_path / "run")]
        return parse([model, *paths, "--series", "1", "--size", size, "--device", "cpu", "--no-mixed-precision", *more])

    return configure


def first_and_last_loss(config, draw_batch, steps=6):
    torch.manual_seed(3)
    objective = OBJECTIVES[config.model](config, CPU)
    optimiser = Optimiser(objective.networks.parameters(), replace(config, learning_rate=3e-4))
    batch, losses = draw_batch(objective), []
    for _ in range(steps):
        loss = torch.stack(list(objective.losses(batch).values())).sum()
        optimiser.step(loss, torch.tensor(0.1))
        losses.append(loss.item())
    return losses[0], losses[-1]


@pytest.mark.parametrize("model", OBJECTIVES)
def test_the_loss_falls(model, configure, anatomy):
    def moving(objective):
        """A still series leaves a registration network nothing to learn."""
        batches = [objective.simulate(anatomy.training) for _ in range(3)]
        return max(batches, key=lambda batch: 0 if batch.motion is None else batch.motion.diff(dim=1).abs().sum())

    first, last = first_and_last_loss(configure(model), moving)
    assert last < first


def test_regn_and_segn_take_turns(configure, anatomy):
    objective = OBJECTIVES["rsmoco"](configure("rsmoco"), CPU)
    for progress, learner, term in ((0.1, "regn", "weak_dice"), (0.3, "segn", "propagated_dice")):
        objective.progress = progress
        objective.networks.train().zero_grad()
        objective.losses(objective.simulate(anatomy.training))[term].backward()
        learning = {name for name, net in objective.networks.items() if next(net.parameters()).grad is not None}
        assert learning == {learner}


def test_hidden_labels_leave_only_the_most_recovered_frames(configure, anatomy):
    batch = Feed(OBJECTIVES["segn"](configure("segn", "--hide-labels"), CPU), anatomy.training, 0).batch(0)
    assert batch.times_ms[batch.labelled].tolist() == [batch.times_ms.max()]
    assert not batch.labels[~batch.labelled].any()


@pytest.mark.parametrize("labelled", [(True, False), (False, True), (True, True)])
def test_eq_11_carries_the_labels_of_either_frame_to_the_other(labelled, configure, anatomy):
    """The trained SegN agrees with labels that are carried the right way, far better than with those that stay."""
    objective = OBJECTIVES["rsmoco"](configure("rsmoco", "--propagated-dice", "1"), CPU)
    objective.networks.eval()
    drawn = draw(slices=1, size=128, motion_mm=0)
    frame = torch.tensor(drawn.series.frames[0, 4])
    labels = torch.stack([torch.tensor(drawn.labels[0, 4] == label).float() for label in (1, 2)])
    frames, labels = (torch.stack([values, values.roll(5, -1)])[None] for values in (frame, labels))
    known = torch.tensor([labelled])
    terms = objective._semi_supervised(Batch(frames, torch.ones(1, 2), labels * known[..., None, None, None], known))
    assert terms["labelled_dice"] < 0.1
    assert terms["propagated_dice"] < 0.1 < 0.25 < 1 - dice(labels[:, 0], labels[:, 1]).mean()


@pytest.mark.parametrize(("model", "network", "steps"), [("voxelmorph", "voxelmorph", "4"), ("rsmoco", "segn", "7")])
def test_an_interrupted_run_ends_as_an_unbroken_one_does(model, network, steps, configure, monkeypatch, tmp_path):
    """The run of rsmoco breaks off just before SegN's turn."""
    config = configure(model, "--steps", steps, "--validations", "4", *["--draw-ahead", "3"] * (model != "rsmoco"))
    monkeypatch.setattr(loop, "_VALIDATION_BATCHES", 1)
    unbroken = loop.train(replace(config, out=tmp_path / "unbroken"))

    def save_and_die(*arguments, save=loop.Run.validate_and_save):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop.Run, "validate_and_save", save_and_die)
        with pytest.raises(KeyboardInterrupt):
            loop.train(config)
    resumed = loop.train(config)
    assert model != "rsmoco" or "propagated_dice" in resumed[1]
    assert [(row["step"], row["loss"]) for row in resumed] == [(row["step"], row["loss"]) for row in unbroken]
    a, b = (store.read(network, folder / f"{network}.safetensors")[0] for folder in (config.out, tmp_path / "unbroken"))
    torch.testing.assert_close(a.state_dict(), b.state_dict(), rtol=0, atol=0)
    assert {f"{model}.csv", f"{model}.png"} < {file.name for file in config.out.iterdir()}
    with pytest.raises(InputError, match="another seed"):
        loop.train(replace(config, seed=1))


def test_ablated_weights_can_be_chosen_in_the_product(configure):
    config = configure(
        "regn", "--steps", "1", "--size", "48", "--no-affine", "--no-attention", "--mind", "0", "--round-trip", "0"
    )
    assert "round_trip" not in loop.train(config)[-1]
    versions = t1moco.process(draw(slices=1).series, method="rsmoco", weights=config.out).provenance.versions
    assert versions["regn"].startswith("own")
    assert versions["segn"].startswith("bundled")
    assert "affn" not in versions


def test_variants_side_by_side_end_as_they_do_alone(configure, monkeypatch, tmp_path):
    monkeypatch.setattr(loop, "_VALIDATION_BATCHES", 1)
    config = configure("voxelmorph", "--steps", "3", "--validations", "1")
    stiff = replace(config, smoothness=1e4, out=tmp_path / "stiff")
    (first,), (second,) = loop.train_together([config, stiff])
    assert first["loss"] != second["loss"] == loop.train(replace(stiff, out=tmp_path / "alone"))[0]["loss"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_cuda_graph_learns_as_plain_steps_do(configure, tmp_path):
    plain = configure("voxelmorph", "--steps", "12", "--validations", "1", "--device", "cuda", "--no-cuda-graph")
    (expected,), (found,) = map(loop.train, (plain, replace(plain, cuda_graph=True, out=tmp_path / "graph")))
    assert found["loss"] == pytest.approx(expected["loss"], rel=0.05)
    assert found["smoothness"] == pytest.approx(expected["smoothness"], rel=0.3)


def test_eq_5_holds_the_bundled_contrast_at_its_final_capacity(configure, anatomy):
    """Unconstrained, as at the paper's weight, ‖c‖² stays at about a tenth of it."""
    objective = OBJECTIVES["disq"](configure("disq", "--start-from", str(store.BUNDLED), "--perceptual", "0"), CPU)
    objective.networks.eval()
    torch.manual_seed(0)
    batch = draw_scene(anatomy.training, 1, 4, 128, 20, 0).scan(crossed=True)
    assert objective.scores(batch)["contrast_norm"].item() == pytest.approx(1000 * np.exp(0.002 * 300), rel=0.15)


def test_tuning_is_gentle_and_keeps_the_networks_statistics(configure, monkeypatch):
    monkeypatch.setattr(loop, "_VALIDATION_BATCHES", 1)
    config = configure("voxelmorph", "--start-from", str(store.BUNDLED), "--steps", "2", "--validations", "1")
    loop.train(config)
    tuned, bundled = (store.read("voxelmorph", store.find("voxelmorph", folder))[0] for folder in (config.out, None))
    torch.testing.assert_close(dict(tuned.named_buffers()), dict(bundled.named_buffers()), rtol=0, atol=0)
    assert 0 < (tuned.field.weight - bundled.field.weight).abs().max() < 5e-4


def test_every_ablation_changes_its_recipe_in_a_way_of_its_own(anatomy_file, tmp_path, monkeypatch):
    groups = []
    monkeypatch.setattr(ablations, "train_together", groups.append)
    for model in ablations.VARIANTS:
        ablations.ablate(model, 2, tmp_path, anatomy=anatomy_file)
    assert [len({replace(one, out=tmp_path, chosen=frozenset()) for one in group}) for group in groups] == [9, 5]
    assert all(len({(one.steps, one.series, one.seed) for one in group}) == 1 for group in groups)
    assert all(one.true_fields == 0 for one in groups[0])


@pytest.mark.parametrize(
    ("model", "option"), [("regn", "attention"), ("regn", "affine"), ("rsmoco", "attention"), ("disq", "projector")]
)
def test_starting_weights_do_not_silently_overrule_a_choice(model, option, configure):
    with pytest.raises(InputError, match=f"built with {option} = True"):
        OBJECTIVES[model](configure(model, "--start-from", str(store.BUNDLED), f"--no-{option}"), CPU)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One scan with two frames outlined, and one with none."""
    folder, drawn = tmp_path_factory.mktemp("site"), draw(slices=1)
    for name in ("outlined", "bare"):
        (folder / name).mkdir()
        nibabel.save(
            nibabel.Nifti1Image(drawn.series.frames.transpose(3, 2, 0, 1), drawn.series.geometry.affine),
            folder / name / "scan.nii",
        )
        (folder / name / "scan.json").write_text(
            json.dumps({"sequence": "molli", "times_ms": drawn.series.times_ms.tolist()})
        )
    some = drawn.labels * np.isin(np.arange(8), (3, 4))[:, None, None]
    nibabel.save(
        nibabel.Nifti1Image(some.transpose(3, 2, 0, 1), drawn.series.geometry.affine),
        folder / "outlined" / "labels.nii",
    )
    return folder


@pytest.mark.parametrize("model", ["regn", "segn", "disq", "seriesn"])
def test_a_site_fine_tunes_on_its_own_partly_labelled_scans(model, site, configure):
    scans = Scans.load(site, CPU)
    assert sorted(int(one.labelled.sum()) for one in scans.slices) == [0, 2]
    config = configure(model, "--size", "48", "--no-affine")
    first, last = first_and_last_loss(config, lambda _: scans.draw(4, config.size, 8), steps=4)
    assert last < first


def test_the_loop_fine_tunes_the_bundled_weights_on_scans_alone(site, configure):
    config = configure(
        "seriesn",
        "--steps",
        "2",
        "--scans",
        str(site),
        "--scan-share",
        "1",
        "--start-from",
        str(store.BUNDLED),
        "--validations",
        "1",
    )
    loop.train(config)
    tuned, bundled = (
        store.read("seriesn", store.find("seriesn", folder))[0].stem.weight for folder in (config.out, None)
    )
    assert 0 < (tuned - bundled).abs().max() < 0.05


def test_t1dataset210_is_read_in_matlabs_layout(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 60)
    image = np.ones((80, 96, 11, 5))
    image[28:33, 58:63] = 9

    def contours(radius):
        return np.tile(np.c_[61 + radius * np.cos(angles), 31 + radius * np.sin(angles)][..., None, None], (11, 5))

    times = np.tile(np.linspace(100, 4000, 11)[:, None], 5)
    with h5py.File(tmp_path / "T1Dataset210.mat", "w") as file:
        for name, values in {
            "Img": image,
            "TriggerTime": times,
            "EndoContours": contours(8),
            "EpiContours": contours(12),
        }.items():
            stored = file.create_dataset(f"#refs#/{name}", data=values.T)
            file.create_dataset(f"Dataset/{name}", data=[[stored.ref], [stored.ref]], dtype=h5py.ref_dtype)
    slices = Scans.load(tmp_path / "T1Dataset210.mat", CPU).slices
    assert len(slices) == 10
    assert slices[0].labelled.all()
    assert slices[0].times_ms.tolist() == pytest.approx(times[:, 0])
    bright = (slices[0].frames[0] > 5).nonzero().float().mean(0).flip(0)
    torch.testing.assert_close(slices[0].centre, bright, atol=0.5, rtol=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepz = 3", "no setting 'stepz'"),
        ('steps = "many"', "steps must be of type int"),
        ("size = 50", "multiple of 16"),
        ("steps 3", "line 1"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(text, message, tmp_path):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        parse(["segn", "--anatomy", "cine", "--config", str(tmp_path / "site.toml")])
