"""ls, cat and cp, and the command line as a whole."""

import os
import resource
import signal
import subprocess

import pytest
from support import TINY, eventually, ggufs, on_terminal, program, random_halves, refusal, shell, write_arrays

from testkit import models
from testkit.mounts import GGUFS


@pytest.fixture
def model(tmp_path):
    return random_halves(tmp_path / "m.safetensors", 1000, 777)


def hole(folder, weights):
    return models.write_safetensors(folder / "hole.safetensors", {"w": models.Stored("F16", (weights,))})


def test_ls_lists_what_a_mount_has(mount):
    point = mount(TINY)
    for folder in (".", "f32", "hf/bf16"):
        listed = ggufs("ls", TINY, folder).stdout.decode().replace("/", "").split()
        assert listed == os.listdir(point / folder)


def test_cat_ranges(model):
    source, values = model
    for flags, want in {
        "": values.tobytes(),
        "--rows 7:9": values[7:9].tobytes(),
        "--rows=-2:": values[-2:].tobytes(),
        "--rows 999:5000": values[999:].tobytes(),
        "--offset 3 --length 1MiB": values.tobytes()[3 : 3 + (1 << 20)],
        "--offset 1GiB": b"",
    }.items():
        assert ggufs("cat", source, "f32/w", *flags.split()).stdout == want, flags
    assert "1000 rows" in refusal("cat", source, "f32/w", "--rows", "1000:1001")
    assert "name a view too" in refusal("cat", source, "w")


def test_cat_spares_the_terminal():
    shown, status = on_terminal("cat", TINY, "f32/output.weight")
    assert status == 1 and "is binary" in shown
    assert on_terminal("cat", TINY, "text/output_norm.weight.tsv", "--length=15") == (" 1.00000000e+00", 0)


def test_cat_ends_quietly_on_a_closed_pipe(model):
    assert shell(f"set -o pipefail; ('{GGUFS}' cat '{model[0]}' f32/w | head -c 4 | wc -c) 2>&1") == "4\n"


def test_cp_copies_files_and_folders(model, tmp_path):
    source, values = model
    ggufs("cp", source, "f32/w", tmp_path / "one")
    ggufs("cp", source, "f32", tmp_path / "new/folder")
    ggufs("cp", source, "f32", tmp_path / "new")
    ggufs("cp", source, "f32/.", tmp_path / "new")
    for path in ("one", "new/folder/w", "new/f32/w", "new/w"):
        assert (tmp_path / path).read_bytes() == values.tobytes()


def test_cp_overwrites_only_by_force_and_never_the_source(model, tmp_path):
    source, values = model
    (tmp_path / "w").write_text("mine")
    assert "--force" in refusal("cp", source, "f32/w", tmp_path)
    assert (tmp_path / "w").read_text() == "mine"
    ggufs("cp", "--force", source, "f32/w", tmp_path)
    assert (tmp_path / "w").read_bytes() == values.tobytes()
    assert "never overwrites" in refusal("cp", "--force", source, "f32/w", source)


def test_cp_checks_free_space_first(tmp_path):
    source = hole(tmp_path, os.statvfs(tmp_path).f_bavail * os.statvfs(tmp_path).f_frsize // 8)
    assert "not enough free space" in refusal("cp", source, "text", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_failed_cp_leaves_nothing(model, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    assert "too large" in refusal("cp", model[0], "f32", tmp_path / "out", preexec_fn=limit_files)
    assert not os.listdir(tmp_path / "out")


def test_an_interrupted_cp_leaves_nothing(server, tmp_path):
    server.latency, out = 0.2, tmp_path / "out"
    with subprocess.Popen([GGUFS, "cp", f"{server.url}/{hole(tmp_path, 1 << 27).name}", "f32", out]) as copy:
        eventually(lambda: out.exists() and os.listdir(out))
        assert os.listdir(out) != ["w"]
        copy.send_signal(signal.SIGINT)
    assert copy.returncode == 1 and not os.listdir(out)


def test_progress_shows_on_a_terminal_alone(server, tmp_path):
    server.latency, url = 0.11, f"{server.url}/{hole(tmp_path, 1 << 22).name}"
    assert "copying" in on_terminal("cp", url, "f32/w", tmp_path / "a")[0]
    assert "measuring" in on_terminal("stats", url)[0]
    assert ggufs("cp", url, "f32/w", tmp_path / "b").stderr == ""


@pytest.mark.parametrize(
    "line", ["mont", "mount a", "ls a b c", "cat a b --nope", "ls a --views f9", "plot a b"]
)
def test_wrong_usage_exits_with_2(line):
    assert "--help" in refusal(*line.split(), status=2)


def test_a_models_text_cannot_drive_the_terminal(model, tmp_path):
    source = write_arrays(tmp_path / "odd.safetensors", **{"\x1b]0;x\a\u009b$(id)": model[1][:1]})
    for line in (
        ["ls", "-l", source, "f32"],
        ["stats", source],
        ["info", "--json", source],
        ["diff", source, TINY],
    ):
        shown, status = on_terminal(*line, NO_COLOR="1")
        assert status == 0 and "$(id)" in shown and not set(shown) & set("\x1b\a\u009b")
    assert b"id" not in ggufs("__complete", "stats", source, "").stdout


def test_completion_knows_tensor_names():
    assert ggufs("__complete", "plot", TINY, "token").stdout.startswith(b"token_embd.weight\n")
    assert ggufs("__complete", "cat", TINY, "f16/tok").stdout.startswith(b"f16/token_embd.weight\n")


def test_the_manual_page_renders():
    page = shell(f"'{GGUFS}' man | {program('man')} -l -")
    assert "ggufs mount SOURCE DIR" in page and "--cache-size" in page
