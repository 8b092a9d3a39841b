"""The environment variables of a sandbox. Of the user's own, only part of PATH gets in."""

import json
import os
import shutil
import sys
from pathlib import Path

from heldapart.sandbox.policy import Policy

_NODE_PRELOAD = Path(__file__).with_name("inside") / "node_memory.cjs"


def prepare_environment(policy: Policy, level: str, support: Path) -> dict[str, str]:
    """The variables that all workers share. Files that they name are made in `support`."""
    # A `pytest` from heldapart's environment would run the tests under the wrong Python.
    inherited = [Path(p) for p in os.get_exec_path() if p != os.path.dirname(sys.executable)]
    search = [*policy.python.on_path(support / "bin"), *policy.toolchains.programs, *inherited]
    search += [Path("/usr/bin"), Path("/bin")]
    environment = policy.toolchains.environment | {
        "PATH": ":".join(str(p) for p in dict.fromkeys(search) if policy.can_read(p.resolve())),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONHASHSEED": "0",  # so that a candidate and the baseline walk a set in one order
        "PYTHONDONTWRITEBYTECODE": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    if level == "landlock" and policy.toolchains.has_node:
        preload = shutil.copy(_NODE_PRELOAD, support)
        environment["NODE_OPTIONS"] = f"--require {json.dumps(preload, ensure_ascii=False)}"
    return environment
