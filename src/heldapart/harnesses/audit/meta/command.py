"""Compare audits across machines, models, domains and time.

Each machine signs a `report` into a shared folder; `build` then classes every finding as
systemwide, host_specific, inverse, divergent or unverifiable. Try `heldapart audit meta sample`.
"""

import argparse
import glob
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from heldapart.harnesses.audit.findings import as_table, by_cause
from heldapart.harnesses.audit.meta import answers, samples
from heldapart.harnesses.audit.meta.aggregation import AGGREGATIONS
from heldapart.harnesses.audit.meta.auditing import audit_domain, left_out_by_suite
from heldapart.harnesses.audit.meta.config import Setting, add_setting, setting_of
from heldapart.harnesses.audit.meta.domain import Domain, discover
from heldapart.harnesses.audit.meta.markdown import names_in
from heldapart.harnesses.audit.meta.reports import publish, read_folder
from heldapart.harnesses.audit.meta.review import Review
from heldapart.harnesses.audit.meta.windows import Window
from heldapart.kit import BadInput, Blocked, Line, Output, plural, progress, read_text, table

_ROWS = 20

Verb = Callable[[argparse.Namespace, Setting], Output]


def arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(name: str, verb: Verb, about: str) -> argparse.ArgumentParser:
        child = commands.add_parser(name, help=about, description=about)
        child.set_defaults(verb=verb)
        add_setting(child)
        return child

    report = add("report", _report, "audit a domain on this machine, and sign the report")
    prompt = add("prompt", _prompt, "print the review prompt for a domain, to carry to any model")
    for child in (report, prompt):
        child.add_argument("path", metavar="DOMAIN", help="a folder, or a name from `domains`")
        child.add_argument("--domain", metavar="NAME", help="default: the folder's name")
        child.add_argument("--disk", type=Path, metavar="DIR", help="where the machine's / is")
    reviewer = report.add_mutually_exclusive_group().add_argument
    reviewer("--model", metavar="SPEC", help="a reviewer for the classes that take judgement")
    reviewer("--reply", type=Path, metavar="FILE", help="a model's answer to `prompt`")
    for child in (
        add("build", _build, "compare the reports, and write the window's answers"),
        add("meta-plan", _plan, "say which answers are due, and write nothing"),
    ):
        child.add_argument("--aggregation", choices=AGGREGATIONS, help="default: all of them")
    add("sample", _sample, "audit two sample machines and compare them")
    add("config", _config, "show the settings in force, and where they were read")
    add("time-token", _time_token, "print the current window's token")
    rotation = add("next-domain", _next_domain, "name the domain that this machine audits next")
    rotation.add_argument("--domains", metavar="A,B,C", help="default: those of the config")
    rules = add("discover", _discover, "list the files that hold a domain's rules")
    rules.add_argument("--domain-path", type=Path, default=Path(), metavar="DIR")
    add("stale", _stale, "list this machine's reports from earlier windows")


def main(args: argparse.Namespace) -> Output:
    output: Output = args.verb(args, setting_of(args))
    return output


def _report(args: argparse.Namespace, setting: Setting) -> Output:
    if args.reply and not args.auditor:
        raise BadInput("`--reply` needs `--auditor`.", "Name the model that wrote the reply.")
    name, domain = _domain(args, setting)
    audit = audit_domain(domain)
    if args.model or args.reply:
        review = Review.of(domain, audit.findings)
        try:
            reply = review.ask(args.model) if args.model else read_text(args.reply)
            audit = review.added_to(audit, reply)
        except ValueError as error:
            trouble = Blocked if args.model else BadInput
            raise trouble(f"The reply cannot be used: {error}.", "No report was written.") from None
    report = publish(setting, name, audit, args.auditor or args.model or "")
    lines = as_table(by_cause(audit.findings), audit.not_checked, _ROWS)
    if audit.critiques:
        lines += ["", ("bold", "The reviewer's critiques, for you to decide:")]
        lines += as_table(audit.critiques)[:-1]
    data = {**audit.as_dict(), "report": report}
    lines.append(f"Confirmed as fine: {len(data['confirmed']):,}. Signed report: {report['path']}")
    return Output(data, lines, int(any(f.severity == "blocker" for f in audit.findings)))


def _prompt(args: argparse.Namespace, setting: Setting) -> Output:
    domain = _domain(args, setting)[1]
    request = Review.of(domain, audit_domain(domain).findings).request
    text = f"{request.system}\n\n{request.user}"
    return Output({"prompt": text}, text)


def _domain(args: argparse.Namespace, setting: Setting) -> tuple[str, Domain]:
    is_named = args.path.lower() in setting.config.domains
    root = setting.folder_of(args.path.lower()) if is_named else Path(args.path)
    exclude, reports = [*setting.config.exclude], setting.reports.resolve()
    if reports == root.resolve():
        raise BadInput("The reports folder is the domain itself.", "Name another with --reports.")
    if reports.is_relative_to(root.resolve()):
        exclude.append(f"/{glob.escape(str(reports.relative_to(root.resolve())))}/")
    domain = Domain.read(root, [*left_out_by_suite(root), *exclude], args.disk)
    if not domain.documents:
        why = domain.unread[0].reason if domain.unread else "Check the path and `exclude`."
        raise BadInput(f"{root} holds no file that can be audited.", why)
    return args.domain or (args.path if is_named else root.resolve().name), domain


def _build(args: argparse.Namespace, setting: Setting) -> Output:
    return _answer(setting, args.aggregation, write=True)


def _plan(args: argparse.Namespace, setting: Setting) -> Output:
    return _answer(setting, args.aggregation, write=False)


def _answer(setting: Setting, named: str | None, write: bool) -> Output:
    if not setting.reports.is_dir():
        raise BadInput(f"{setting.reports} is not a folder.", "Name the shared one with --reports.")
    reports, skipped = read_folder(setting)
    steps, lines = [], _skipped(skipped)
    metas: list[answers.Meta] = []
    for name in [named] if named else AGGREGATIONS:
        for one in answers.plan(setting, AGGREGATIONS[name], reports):
            action, reason = one.write() if write else one.step()
            about = {key: one.meta[key] for key in ("aggregation", "fixed", "participants")}
            steps.append({**about, "action": action, "reason": reason, "path": str(one.path)})
            is_compared = len(one.meta["participants"]) > 1
            if write and is_compared and action != "refuse":
                shown = answers.as_lines(one.meta, metas)
                metas.append(one.meta)
                lines += [*shown, "", ("dim", f"{action}: {one.path}"), ""]
            elif is_compared or named:
                style = "bad" if action == "refuse" else ""
                lines.append((style, f"{action:<7} {answers.title(one.meta)}: {reason}."))
    if len(lines) == len(skipped):
        now = sum(report.tokens.time == setting.window.token for report in reports)
        lines.append(f"Nothing to compare: {plural(now, 'report')} in {setting.window.token}.")
    data = {"window": setting.window.token, "plan": steps, "skipped": skipped}
    is_refused = write and any(step["action"] == "refuse" for step in steps)
    code = Blocked.exit_code if is_refused else 0
    return Output(data | {"metas": metas} if write else data, lines, code)


def _sample(args: argparse.Namespace, setting: Setting) -> Output:
    place = samples.lay_out("meta")
    setting = replace(setting, reports=place / "reports")
    for machine in ("laptop", "workstation"):
        config = setting.config.model_copy(update={"system": machine, "signers": {}})
        domain = Domain.read(place / machine / "garden", disk=place / machine)
        publish(replace(setting, config=config), "garden", audit_domain(domain))
    config = setting.config.model_copy(update={"signers": {}})
    return _answer(replace(setting, config=config), "cross-system-rater", write=True)


def _config(args: argparse.Namespace, setting: Setting) -> Output:
    file = str(setting.files[0]) if setting.files else None
    data = {"file": file, **setting.config.model_dump(mode="json", exclude={"format"})}
    data |= {"reports": str(setting.reports.absolute()), "window": setting.window.token}
    rows = [(key, _in_words(value) or "none") for key, value in data.items()]
    lines = [*table(("Setting", "Value"), rows), *(("warn", said) for said in setting.warnings)]
    return Output(data | {"warnings": setting.warnings}, lines)


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_in_words(inner)}" for key, inner in value.items())
    return ", ".join(value) if isinstance(value, list) else str(value or "")


def _time_token(args: argparse.Namespace, setting: Setting) -> Output:
    window = setting.window
    data = {"token": window.token, "start": window.start.isoformat(), "end": window.end.isoformat()}
    return Output(data, window.token)


def _next_domain(args: argparse.Namespace, setting: Setting) -> Output:
    domains = names_in((args.domains or "").lower()) or [*setting.config.domains]
    if not domains:
        raise BadInput("There is no rotation.", "Give --domains a,b,c, or `domains` in the config.")
    reports, skipped = read_folder(setting)
    mine = (report.tokens for report in reports if report.tokens.system == setting.config.system)
    last = {tokens.domain: tokens.time for tokens in mine}
    due = [name for name in domains if last.get(name) != setting.window.token]
    name = min(due, key=lambda name: last.get(name, ""), default=None)
    # Standard output is the name alone, for a script.
    done = [] if name else [f"Every domain is audited for {setting.window.token}."]
    progress(*_skipped(skipped), *done)
    data = {"domain": name, "last": last.get(name or ""), "skipped": skipped}
    return Output(data, [name] if name else [])


def _discover(args: argparse.Namespace, setting: Setting) -> Output:
    rules = discover(Domain.read(args.domain_path, setting.config.exclude))
    rows = [(rule["kind"], rule["path"]) for rule in rules]
    return Output({"rules": rules}, table(("Kind", "File"), rows) if rows else "No rules found.")


def _stale(args: argparse.Namespace, setting: Setting) -> Output:
    reports, skipped = read_folder(setting)
    mine = [report.tokens for report in reports if report.tokens.system == setting.config.system]
    renewed = {(t.domain, t.auditor) for t in mine if t.time == setting.window.token}
    stale = [
        {**tokens.model_dump(), "renewed": (tokens.domain, tokens.auditor) in renewed}
        for tokens in mine
        if Window.of(tokens.time).start < setting.window.start
    ]
    rows = [(t["time"], t["domain"], t["auditor"], "yes" if t["renewed"] else "no") for t in stale]
    lines = table(("Window", "Domain", "Auditor", "Renewed"), rows) if rows else ["None is stale."]
    return Output({"stale": stale, "skipped": skipped}, [*_skipped(skipped), *lines])


def _skipped(skipped: Sequence[dict[str, str]]) -> list[Line]:
    return [("warn", f"Skipped {one['file']}: {one['reason']}.") for one in skipped]
