import subprocess
import sys
import zipfile

from support import ROOT


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    packed = set(zipfile.ZipFile(wheel).namelist())
    files = (path for path in (ROOT / "src/heldapart").rglob("*") if path.is_file())
    wanted = {p.relative_to(ROOT / "src").as_posix() for p in files if "__pycache__" not in p.parts}
    assert "heldapart/harnesses/shrink/harness.yaml" in wanted
    assert wanted - packed == set()
