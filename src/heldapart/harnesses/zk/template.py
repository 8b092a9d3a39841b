"""A circom template: --from 'file.circom:Name(8)', and --arg FOLDER for each library."""

from pathlib import Path

from heldapart import kit

_DRAW_TERMS = 40_000_000


def write(request: kit.TemplateRequest) -> kit.Template:
    from .checking import check_source
    from .sources import read_project

    project = read_project(request.source, [Path(each).expanduser() for each in request.arguments])
    checked = check_source(project, "bn128", {})
    found, notes = checked.audit, []
    fault = found.sentence if found.verdict == "under-constrained" else checked.unenforced
    goal = f"Give {project.main} fewer constraints, with the same outputs and no loss of soundness."
    objective = "minimize: constraints"
    if fault:
        goal = f"Repair {project.main}, so that its constraints allow only what it computes."
        objective = "maximize: soundness          # then `minimize: constraints`"
        notes.append(f"It is not sound, so the objective is to repair it. {fault}")
    elif found.verdict == "unknown":
        notes.append(f"A candidate can win only if its outputs are proved unique. {found.sentence}")

    quoted, relative = request.quoted, request.path_to
    others = {name: path for name, path in project.includes.items() if path != project.path}
    includes = "".join(f"\n    {quoted(name)}: {relative(path)}" for name, path in others.items())
    an_input = next(iter(checked.model.system.signals), "in")
    config = f"""name: {quoted(request.name)}
goal: {quoted(goal)}
artefact: {relative(project.path)}
{objective}

gate:
  circom: {quoted(project.main)}
  optimization: 2            # constraints are counted at --O2, as for Groth16; or 1
  # assume_bits: {{{an_input}: 64}}    # if its callers keep an input to so many bits
  # refuse_ambiguous: true   # a repair may refuse inputs for which the baseline has two outputs
  includes:{includes or " {}"}

gap:
  heldApartRule: >
    The Mage sees a few inputs. The witnesses, valid and invalid, are drawn after it commits.
  examples: 8
  draw: {max(200, min(1000, _DRAW_TERMS // checked.model.size))}

# mage: anthropic:MODEL      # or files:DIR, for candidates of your own
"""
    return kit.Template({"harness.yaml": config}, notes, candidate="YOUR_VERSION.circom")
