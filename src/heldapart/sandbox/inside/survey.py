"""What a Python says about its own installation. The engine runs this file in the project's."""

import importlib.util
import json
import platform
import site
import sys
import sysconfig
from typing import Any


def survey() -> dict[str, Any]:
    libraries = [sysconfig.get_path(n) for n in ("stdlib", "platstdlib", "purelib", "platlib")]
    if site.ENABLE_USER_SITE:
        libraries.append(site.getusersitepackages())
    libraries += [entry for entry in sys.path if entry.endswith(("-packages", "lib-dynload"))]
    # setuptools installs a flat project editably by an import hook, not by an entry on the path.
    hooks = {
        name: getattr(module, "MAPPING", {})
        for name, module in list(sys.modules.items())
        if name.startswith("__editable__")
    }
    return {
        "executable": sys.executable,
        "implementation": platform.python_implementation(),
        "version": platform.python_version(),
        "magic": importlib.util.MAGIC_NUMBER.hex(),
        "cache_tag": sys.implementation.cache_tag,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "libraries": libraries,
        "path": [entry for entry in sys.path if entry],
        "hooks": hooks,
    }


if __name__ == "__main__":
    print("\n" + json.dumps(survey()))
