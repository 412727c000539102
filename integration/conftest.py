import os
import socket
import subprocess

import pytest
from support import TESTDATA, eventually, ggufs, mounts_on, need_fuse, program

from testkit.mounts import GGUFS
from testkit.web import Server

# The Hugging Face libraries read this when they are imported.
os.environ["HF_ENDPOINT"] = "http://127.0.0.1:1"


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees the user's settings, tokens or caches, or reaches beyond loopback."""
    for name in list(os.environ):
        if (
            name.startswith(("HF_", "HUGGING", "OLLAMA_", "TRANSFORMERS_", "NO_COLOR"))
            and name != "HF_ENDPOINT"
        ):
            monkeypatch.delenv(name)
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "HF_HOME", "OLLAMA_MODELS"):
        monkeypatch.setenv(name, str(tmp_path / name))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "XDG_STATE_HOME/ggufs/ggufs.log"


@pytest.fixture
def point(tmp_path):
    """A place to mount on, which is cleared afterwards."""
    need_fuse()
    path = tmp_path / "mnt"
    yield path
    for _ in mounts_on(path):
        subprocess.run([GGUFS, "unmount", "--lazy", path], check=True)


@pytest.fixture
def mount(point):
    def start(source, *flags):
        ggufs("mount", source, point, *flags)
        return point

    return start


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def nginx(tmp_path_factory):
    """Serves testdata, and under /tmp/ the tests' own folders."""
    home = tmp_path_factory.mktemp("nginx")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = spare.getsockname()
    scratch = "".join(
        f"{kind}_temp_path {home};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (home / "conf").write_text(f"""
        daemon off; master_process off; pid {home}/pid; events {{}}
        http {{
            access_log off; {scratch}
            server {{
                listen 127.0.0.1:{address[1]}; root {TESTDATA};
                location /whole/ {{ alias {TESTDATA}/; max_ranges 0; }}
                location /tmp/ {{ alias {home.parent}/; }}
            }}
        }}""")

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen([program("nginx"), "-e", home / "log", "-c", home / "conf"]) as process:
        eventually(answers)
        yield f"http://127.0.0.1:{address[1]}"
        process.terminate()
