import re
import subprocess
import sys
import sysconfig

from tests.support.marks import on
from tests.support.server import ROOT


@on("sqlite")
def test_the_wheel_serves_pages_with_their_styles_outside_the_checkout(serve, tmp_path):
    def run(*command):
        subprocess.run(command, check=True, cwd=tmp_path, capture_output=True)

    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    [wheel] = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "pip", "--python", "venv", "install", "--no-deps", "--no-index", wheel)
    # Lends the dependencies. The checkout stays out of reach, as a lent folder's own .pth files are not read.
    [packages] = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    server = serve((tmp_path / "venv/bin/signwatch", "serve"))
    assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', server.http.get("/login").text)
    assert any(".css" in asset for asset in assets)
    assert {server.http.get(asset).status_code for asset in assets} == {200}
    assert (packages / "app/_bundled/templates").is_dir()
    assert (packages / "app/_bundled/docs/alerts.md").is_file()
