"""A contract: --from Token.sol:Token or Token.vy, and --arg for each constructor argument."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from heldapart import kit

from .compilers import Compiled, compile_solidity, compile_vyper, solc_tool, split_target
from .options import EvmOptions
from .projects import MOST_BYTES, Project, read_project, text_of, without_comments

_LIMITS = kit.Limits.model_validate({"seconds": 600, "memory": 4096})
_EXACT_PRAGMA = re.compile(r"\bpragma\s+solidity\s+=?\s*(\d+\.\d+\.\d+)\s*;")


def write(request: kit.TemplateRequest) -> kit.Template:
    from .evm.referee import Referee

    file, name = split_target(request.source)
    project = read_project(path := Path(file).expanduser())
    paths = {project.unit: path, **project.imports}
    sources = {unit: text_of(kit.read_bytes(each, MOST_BYTES)) for unit, each in paths.items()}
    settings, notes = _settings(project, sources)
    target = f"{project.unit}:{name}" if name else project.unit
    gate = {"evm": target, "arguments": list(request.arguments), **settings}
    try:
        options = EvmOptions.model_validate(gate)
    except ValidationError as error:
        first = error.errors()[0]
        raise kit.BadInput(
            f"The compiler settings in {project.root} cannot be used: {first['loc'][0]}: "
            f"{first['msg']}."
        ) from None
    referee = Referee(_compiled(project, sources, options), options)
    if not referee.interface.functions and not referee.interface.has_fallback:
        raise kit.BadInput(f"{request.source} has no external function, so nothing can be called.")
    notes.append(
        f"It compiles, and deploys for {referee.baseline.deployment.gas:,} gas. "
        f"Functions: {len(referee.interface.functions)}. Imported files: {len(project.imports)}."
    )

    quoted, relative = request.quoted, request.path_to
    stated = "".join(f"  {key}: {quoted(value)}\n" for key, value in gate.items())
    imports = "".join(f"\n    {quoted(u)}: {relative(p)}" for u, p in project.imports.items())
    config = f"""name: {quoted(request.name)}
goal: {quoted(f"Make {name or path.stem} use less gas, with the same ABI and behaviour.")}
artefact: {relative(path)}
minimize: gas

gate:
{stated}  max_deployment: 1.1        # times the baseline's deployment gas
  same_storage: false        # true behind a proxy
  same_revert_data: true     # false allows custom errors in place of messages
  # weights: {{transfer: 10}}  # how much each function counts; the others count 1
  imports:{imports or " {}"}

gap:
  heldApartRule: >
    The Mage sees three sequences of transactions. The witnesses are drawn after it commits.
  examples: 3
  draw: 150

# mage: anthropic:MODEL      # or files:DIR, for candidates of your own
"""
    return kit.Template({"harness.yaml": config}, notes, candidate=f"YOUR_VERSION{path.suffix}")


def _settings(project: Project, sources: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    if project.unit.endswith(".vy"):
        return {}, []
    settings, notes = {"optimizer_runs": 200, **project.settings}, []
    pinned = (v for u, t in sources.items() for v in _EXACT_PRAGMA.findall(without_comments(t, u)))
    settings["solc"] = settings.get("solc") or next(pinned, None)
    if settings.get("evm_version") == "osaka":
        settings["evm_version"] = "prague"
        notes.append("The project targets Osaka. Here it is compiled for Prague, and runs there.")
    if settings["optimizer_runs"] is None:
        notes.append("The project has solc's optimizer off. `gate.optimizer_runs` turns it on.")
    settings["remappings"] = project.remappings
    return {key: each for key, each in settings.items() if each or key == "optimizer_runs"}, notes


def _compiled(project: Project, sources: Mapping[str, str], options: EvmOptions) -> Compiled:
    is_vyper = project.unit.endswith(".vy")
    needed = [] if is_vyper else [solc_tool(options.solc)]
    try:
        with (
            kit.sandboxed({}, needed, [project.root], _LIMITS) as (subject, tools),
            kit.step("compiling"),
        ):
            if is_vyper:
                return compile_vyper(subject, sources, options)
            return compile_solidity(subject, sources, options, tools)
    except kit.CandidateFault as fault:
        raise kit.BadInput(f"{project.unit}: {fault.message}") from None
