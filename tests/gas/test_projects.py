"""The imports and settings of Foundry, Hardhat and Vyper projects. Nothing is compiled here."""

import pytest
from support import write

from heldapart import kit
from heldapart.harnesses.gas.compilers import split_target
from heldapart.harnesses.gas.projects import read_project


def test_a_foundry_project(tmp_path):
    source = """\ufeff// import "absent.sol";\r
import {A} from
    "@oz/token/A.sol";\r
import * as B from 'solmate/B.sol'; /* import "absent.sol"; */
import "./parts/C.sol";
contract T { string s = "import 'absent.sol'; // no"; }
"""
    config = "[profile.default]\nsolc = '0.8.24'\noptimizer_runs = 999\nvia_ir = true\n"
    files = {
        "foundry.toml": config + "remappings = ['@oz/=lib/wrong/', 'unused/=lib/x/']",
        "remappings.txt": "\ufeff\r\n@oz/ = lib/oz/contracts\r\n",
        "src/T.sol": source,
        "src/parts/C.sol": 'import "../T.sol";',
        "lib/oz/contracts/token/A.sol": 'import "../U.sol";',
        "lib/oz/contracts/U.sol": "",
        "lib/solmate/src/B.sol": 'import "inner/D.sol";',
        "lib/solmate/remappings.txt": "inner/=lib/deep/code/",
        "lib/solmate/lib/deep/code/D.sol": "",
    }
    write(tmp_path, files)
    project = read_project(tmp_path / "src/T.sol")
    assert project.unit == "src/T.sol"
    assert project.imports == {
        n: tmp_path / n for n in files if n.endswith(".sol") and n != "src/T.sol"
    }
    assert sorted(project.remappings) == [
        "@oz/=lib/oz/contracts/",
        "inner/=lib/solmate/lib/deep/code/",
        "solmate/=lib/solmate/src/",
    ]
    wanted = {"solc": "0.8.24", "optimizer_runs": 999, "via_ir": True, "evm_version": None}
    assert project.settings == wanted


@pytest.mark.parametrize(
    ("config", "runs"),
    [
        ('solidity: "0.8.28", // optimizer: {enabled: true}', None),
        (
            "solidity: {version: '0.8.28', settings: {optimizer: {runs: 1_000, enabled: true}}}",
            1000,
        ),
    ],
)
def test_a_hardhat_project_in_a_workspace(tmp_path, config, runs):
    files = {
        "app/hardhat.config.ts": f"export default {{{config}\n}}",
        "app/contracts/T.sol": 'import "@a/b/A.sol";',
        "node_modules/@a/b/A.sol": 'import "./B.sol";',
        "node_modules/@a/b/B.sol": "",
    }
    write(tmp_path, files)
    project = read_project(tmp_path / "app/contracts/T.sol")
    assert (project.unit, list(project.imports)) == (
        "contracts/T.sol",
        ["@a/b/A.sol", "@a/b/B.sol"],
    )
    assert (project.settings["solc"], project.settings["optimizer_runs"]) == ("0.8.28", runs)


def test_vyper_modules(tmp_path):
    source = '"""\nimport absent\n"""\nfrom ethereum.ercs import IERC20\nfrom . import near as n\n'
    files = {
        "pyproject.toml": "",
        "src/T.vy": source + "import parts.far\n",
        "src/near.vy": "from ..parts import IFace\n",
        "parts/far.vy": "",
        "parts/IFace.vyi": "",
        "absent.vy": "",
    }
    write(tmp_path, files)
    imports = read_project(tmp_path / "src/T.vy").imports
    assert list(imports) == ["src/near.vy", "parts/far.vy", "parts/IFace.vyi"]


def test_what_is_missing_or_broken_is_named(tmp_path):
    write(tmp_path, {"package.json": "{}", "T.sol": 'import "@a/A.sol";'})
    with pytest.raises(kit.BadInput, match=r"T\.sol imports '@a/A\.sol'.*npm install"):
        read_project(tmp_path / "T.sol")
    write(tmp_path, {"foundry.toml": "\n[profile"})
    with pytest.raises(kit.BadInput, match=r"foundry\.toml: Expected"):
        read_project(tmp_path / "T.sol")
    with pytest.raises(kit.BadInput, match="names no contract"):
        split_target("Token")
