import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pydicom
import pytest
from pydicom.uid import MRImageStorage, ParametricMapStorage
from pynetdicom import AE, AllStoragePresentationContexts, evt
from pynetdicom.acse import ACSE

from t1moco.cli import main
from t1moco.io.archive import Archive, exported_objects, send
from t1moco.io.integrity import is_whole
from Testing.support import hearts

LOOPBACK = "127.0.0.1"
ONLY_MR = """
[[TransferSyntaxes]]
[Plain]
TransferSyntax1 = LittleEndianImplicit
[[PresentationContexts]]
[MR]
PresentationContext1 = MRImageStorage\\Plain
[[Profiles]]
[OnlyMR]
PresentationContexts = MR
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    heart = hearts.draw(slices=1, size=48, pixel_mm=(2.4, 2.4))
    hearts.result_of(heart, hearts.identity(1)).save(out := tmp_path_factory.mktemp("send") / "out")
    return out


@contextmanager
def storescp(folder, *options):
    """DCMTK's archive. pynetdicom installs a script of the same name, so it is sought beside dcmdump."""
    dcmdump = shutil.which("dcmdump") or pytest.skip("needs dcmtk")
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    (received := folder / "received").mkdir()
    server = subprocess.Popen([dcmdump.replace("dcmdump", "storescp"), *options, "-od", received, str(port)])
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((LOOPBACK, port)) == 0:
                    break
            time.sleep(0.02)
        yield port, received
    finally:
        server.kill()
        server.wait()


def command(out, port, *options):
    return main(["send", str(out), "--host", LOOPBACK, "--port", str(port), *options])


def test_every_object_arrives_intact(out, tmp_path):
    with storescp(tmp_path) as (port, received):
        assert command(out, port) == 0
    arrived, sent = (
        {(d := pydicom.dcmread(p)).SOPInstanceUID: d for p in paths}
        for paths in (received.iterdir(), out.rglob("*.dcm"))
    )
    assert arrived.keys() == sent.keys()
    assert all(arrived[uid].get("PixelData") == sent[uid].get("PixelData") for uid in sent)


def test_a_refused_class_is_named_and_the_others_arrive(out, tmp_path, capsys):
    (tmp_path / "mr.cfg").write_text(ONLY_MR)
    with storescp(tmp_path, "-xf", tmp_path / "mr.cfg", "OnlyMR") as (port, received):
        assert command(out, port) == 3
        errors = capsys.readouterr().err.splitlines()
        assert len(list(received.iterdir())) == list(exported_objects(out).values()).count(MRImageStorage) == 11
        assert len(errors) == 5
        assert any("t1_parametric" in line and "does not take Parametric Map Storage" in line for line in errors)
        assert command(out, port, "--only", "contours") == 3
        assert "does not take Segmentation Storage" in capsys.readouterr().err


@pytest.mark.parametrize(("option", "remark"), [("--refuse", "refused the connection"), ("--abort-after", "was lost")])
def test_a_refusal_and_a_dropped_connection_are_told_for_each_object(out, tmp_path, option, remark):
    with storescp(tmp_path, option) as (port, _):
        deliveries = list(send(exported_objects(out, ["t1", "r2"]), Archive(LOOPBACK, port)))
    assert [(each.stored, remark in each.remark) for each in deliveries] == [(False, True)] * 2


def test_a_refusal_is_told_even_if_the_archive_hangs_up_before_it_is_looked_at(out, tmp_path, monkeypatch):
    def request_and_lag(acse, request=ACSE.send_request):
        request(acse)
        time.sleep(0.5)

    monkeypatch.setattr(ACSE, "send_request", request_and_lag)
    with storescp(tmp_path, "--refuse") as (port, _):
        (delivery,) = send(exported_objects(out, ["t1"]), Archive(LOOPBACK, port))
    assert "refused the connection" in delivery.remark


def test_it_carries_on_after_a_failure_status_and_a_drop(out):
    def store(event):
        if event.request.AffectedSOPClassUID == ParametricMapStorage:
            event.assoc.abort()
        return 0xA700 if event.dataset.Modality == "SR" else 0

    archive = AE()
    archive.supported_contexts = AllStoragePresentationContexts
    server = archive.start_server((LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    objects = exported_objects(out, ["measurements", "t1_parametric", "t1_sd"])
    try:
        report, dropped, last = send(objects, Archive(LOOPBACK, server.server_address[1]))
    finally:
        server.shutdown()
    assert (report.stored, dropped.stored, last.stored) == (False, False, True)
    assert "Out of Resources (A700)" in report.remark


def test_an_absent_archive_and_bad_input_get_plain_messages(out, tmp_path, capsys):
    with socket.socket() as closed:
        closed.bind((LOOPBACK, 0))
        port = closed.getsockname()[1]
        assert command(out, port, "--only", "t1", "--timeout", "2") == 3
        assert (
            command(out, port, "--only", "t2")
            == command(out, port, "--calling", "x" * 17)
            == command(tmp_path, port)
            == 1
        )
    errors = capsys.readouterr().err
    assert all(text in errors for text in ("could not be reached", "no exported series named t2", "no DICOM objects"))


def test_a_truncated_object_is_named_and_not_sent(out, tmp_path, capsys):
    cut = shutil.copytree(out, tmp_path / "out") / "dicom" / "t1" / "0001.dcm"
    cut.write_bytes(cut.read_bytes()[:-100])
    with storescp(tmp_path) as (port, received):
        assert command(tmp_path / "out", port) == 3
    assert len([*received.iterdir()]) == len([*out.rglob("*.dcm")]) - 1
    assert f"{cut}: NOT stored: the file is truncated" in capsys.readouterr().err


def test_each_kind_of_file_is_known_to_be_cut_wherever_it_breaks_off(out, tmp_path):
    for path in [*out.glob("dicom/*/0001.dcm"), out / "t1.nii.gz", out / "report.html", out / "report.json"]:
        assert is_whole(path)
        content = path.read_bytes()
        for length in [*range(0, len(content) - 2, len(content) // 60), len(content) - 2]:
            (tmp_path / path.name).write_bytes(content[:length])
            assert not is_whole(tmp_path / path.name), (path, length)
