"""The first use. pip and the PyTorch extension are played by the cases."""

import importlib.metadata
import pickletools
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from T1MotionCorrectionLib import install
from T1MotionCorrectionLib.steps import at_once
from T1MotionCorrectionLib.worker.mailbox import Mailbox
from Testing.module import scans


@pytest.fixture
def fresh(desk, monkeypatch):
    """A Slicer without torch and tqdm, with a scan loaded."""
    state = types.SimpleNamespace(lacking={"torch", "tqdm"}, calls=[], during_download=lambda: None, versions={})
    distributions, version = importlib.metadata.distributions, importlib.metadata.version

    def install_torch(torchVersionRequirement):
        state.calls.append("torch")
        state.during_download()
        state.lacking.remove("torch")

    def pip_install(packages, constraints, requester):
        state.calls.append((packages, Path(constraints).read_text().split()))
        state.lacking.clear()

    extension = types.SimpleNamespace(PyTorchUtilsLogic=lambda: types.SimpleNamespace(installTorch=install_torch))
    monkeypatch.setitem(sys.modules, "PyTorchUtils", extension)
    monkeypatch.setattr(slicer.packaging, "pip_check", lambda packages: packages[0].name not in state.lacking)
    monkeypatch.setattr(slicer.packaging, "pip_install", pip_install, raising=False)
    monkeypatch.setattr(importlib.metadata, "version", lambda name: state.versions.get(name) or version(name))
    monkeypatch.setattr(
        importlib.metadata, "distributions", lambda: [d for d in distributions() if d.name not in ("torch", "tqdm")]
    )
    desk.logic.add_series(scans.drawn(1).series)
    desk.settle()
    return state


def test_declining_the_install_changes_nothing_and_shows_no_error(desk, fresh, monkeypatch):
    desk.click("correct", False)
    assert "torch, tqdm" in desk.user.questions[-1] and not fresh.calls and not desk.user.errors
    monkeypatch.setitem(sys.modules, "PyTorchUtils", None)
    desk.click("correct", True)
    assert "Install the PyTorch extension" in desk.error()


def test_the_install_shows_progress_runs_once_and_pins_what_is_there(desk, fresh):
    def download():
        print("Progress 50000000 of 200000000")
        dialog = slicer.util.mainWindow().findChild(qt.QProgressDialog, "download progress")
        assert dialog.visible and "50 of 200 MB" in dialog.labelText
        desk.user.click("correct", True)

    fresh.during_download = download
    desk.click("correct", True)
    torch, ((package,), pins) = fresh.calls
    assert torch == "torch" and package.startswith("tqdm") and f"numpy==={np.__version__}" in pins
    assert desk.scan.result and len(desk.user.questions) == 1


def test_a_package_that_is_too_old_is_left_alone(desk, fresh):
    fresh.lacking = {"pydicom"}
    desk.click("correct", True)
    assert "The module needs pydicom>=" in desk.error() and not fresh.calls


def test_a_restart_is_offered_when_pytorch_has_lowered_numpy(desk, fresh):
    fresh.during_download = lambda: fresh.versions.update(numpy="1.26.4")
    desk.click("correct", True, False)
    assert "Restart now?" in desk.user.questions[-1] and desk.scan.result


def test_messages_name_nothing_inside_numpy(tmp_path):
    sent = [np.arange(6, dtype=">i2").reshape(2, 3).T, np.float32(1.5), np.broadcast_to(True, (2, 2)), np.empty((0, 2))]
    mailbox = Mailbox(tmp_path, 0)
    at_once(mailbox.put("request", sent))
    assert not [
        word for _, word, _ in pickletools.genops((tmp_path / "0.request").read_bytes()) if "numpy" in str(word)
    ]
    assert all(map(np.array_equal, at_once(mailbox.take("request")), sent))


def test_the_requirements_leave_out_nibabel_and_ask_for_pynetdicom_3():
    wanted = {each.name: each.specifier for each in slicer.packaging.load_requirements(install.REQUIREMENTS)}
    assert "nibabel" not in wanted and "2.1" not in wanted["pynetdicom"]
