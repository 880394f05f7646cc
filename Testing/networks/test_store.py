import shutil

import pytest
import torch

import t1moco
from t1moco.errors import InputError
from t1moco.networks import store
from t1moco.phantom import draw


def test_every_network_is_bundled_with_its_card_and_all_fit_in_25_mb():
    for name in store.DESIGNS:
        assert store.read(name, store.find(name))[0].state_dict()
        assert "## Limits" in (store.BUNDLED / f"{name}.md").read_text(encoding="utf-8")
    assert sum(file.stat().st_size for file in store.BUNDLED.iterdir()) < 25e6


@pytest.mark.parametrize(("name", "thousands"), [("affn", 1020), ("regn", 1517), ("segn", 1946)])
def test_rs_mocos_networks_have_the_papers_sizes(name, thousands):
    assert sum(p.numel() for p in store.DESIGNS[name]().parameters()) == pytest.approx(1000 * thousands, rel=0.02)


def test_written_weights_come_back_with_their_options(tmp_path):
    network = store.DESIGNS["segn"](attention=False)
    store.write(tmp_path / "segn.safetensors", network, {"attention": False})
    again, options = store.read("segn", store.find("segn", tmp_path))
    assert options == {"attention": False}
    torch.testing.assert_close(again.state_dict(), network.state_dict(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1000] + bytes([data[-1000] ^ 1]) + data[-999:],
        lambda data: b"",
        lambda data: store.find("affn").read_bytes(),
    ],
    ids=["truncated", "one bit", "empty", "another network"],
)
def test_damaged_weights_are_refused_by_name(damage, tmp_path):
    (tmp_path / "segn.safetensors").write_bytes(damage(store.find("segn").read_bytes()))
    with pytest.raises(InputError, match=r"segn\.safetensors: cannot be used"):
        t1moco.process(draw(slices=1, size=64).series, method="none", weights=tmp_path)


def test_a_folder_without_weights_is_not_silently_passed_over(tmp_path):
    shutil.copy(store.find("segn"), tmp_path / "my-segn.safetensors")
    with pytest.raises(InputError, match="holds none of"):
        store.find("segn", tmp_path)


@torch.no_grad()
def test_a_network_that_is_made_ready_gives_what_it_gave_as_trained():
    evidence, trained = torch.rand(1, 8, 32, 48), store.read("segn", store.find("segn"))[0].eval()
    ready = store.Networks().get("segn", torch.device("cpu"))
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in ready.modules())
    torch.testing.assert_close(ready(evidence), trained(evidence), atol=2e-3, rtol=1e-3)
