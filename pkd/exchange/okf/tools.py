"""Knowledge in and out, as Open Knowledge Format bundles."""

from pkd.exchange.okf import conformance
from pkd.exchange.okf.bundle import Bundle, folder_in
from pkd.exchange.okf.exporting import Export
from pkd.exchange.okf.importing import Import
from pkd.model.errors import InvalidArgument, UnsafePath
from pkd.model.values import Json, counted
from pkd.rules.bulk import LISTED
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store import layout
from pkd.store.project import Project
from pkd.tools.call import Call
from pkd.tools.definition import Domain

domain = Domain("okf")


@domain.task(writes=True)
async def export_okf_bundle(
    call: Call,
    output_dir: str = ".processkit/exports/okf-alpha",
    kinds: list[str] | None = None,
    include_log_summary: bool = True,
) -> Json:
    """Write the project's entities as an Open Knowledge Format bundle, to share them with other tools or another
    project. The folder must be new, inside the project and outside context/. Private entities stay out."""
    project = call.runtime.project
    folder = _new_folder(project, output_dir)

    def build(view: View) -> tuple[Export, Json]:
        export = Export(view, kinds or [], with_log=include_log_summary)
        return export, conformance.verdict(Bundle.of(folder, export.files))

    await call.runtime.sweep()
    export, validation = await call.read(build)
    counts = {"entity_count": len(export.entities), "relation_count": export.relation_count}

    def write(tx: Transaction) -> Json:
        for path, content in export.files.items():
            tx.write_file(f"{folder}/{path}", content, None)
        summary = f"Exported {counted(len(export.entities), 'entity', 'entities')} to {folder}"
        tx.log("okf.bundle-exported", summary, None, output_dir=folder, **counts)
        return counts

    return await call.write(write) | {
        "ok": validation["valid"],
        "bundle": folder,
        "profile": validation["profile"],
        "files": list(export.paths.values())[:LISTED],
        "validation": validation,
        "withheld_count": export.withheld_count,
        "left": [each._asdict() for each in export.left[:LISTED]],
    }


@domain.read(slow=True)
def validate_okf_bundle(view: View, bundle_dir: str) -> Json:
    """Check an Open Knowledge Format bundle (0.1 or later) in a folder of the project, before you import or
    publish it. Broken links and unknown keys are no errors."""
    bundle = Bundle.read(view.project, bundle_dir)
    return conformance.verdict(bundle) | {"warnings": conformance.warnings(bundle)}


@domain.task(writes=True)
async def import_okf_bundle(call: Call, bundle_dir: str, dry_run: bool = False) -> Json:
    """Bring in an Open Knowledge Format bundle from a folder of the project. pkd's own restores its entities;
    any other becomes linked Notes with the label external. Nothing that is here already changes."""

    def run(tx: Transaction) -> Json:
        found = Import(tx, bundle)
        report = found.report()
        if not dry_run:
            found.stage()
        return report | {"dry_run": dry_run, "imported": [] if dry_run else [each["id"] for each in report["planned"]]}

    await call.runtime.sweep()
    bundle = await call.read(lambda view: Bundle.read(view.project, bundle_dir))
    return await call.write(run)


def _new_folder(project: Project, given: str) -> str:
    _, folder = folder_in(project, given)
    if folder.partition("/")[0].lower() in (layout.CONTEXT, project.state.path.name):
        raise UnsafePath(f"{folder} lies among pkd's own files.", "Choose a folder outside context/ and .pkd/.")
    location = project.root / folder
    if location.exists() and (not location.is_dir() or project.disk.entries(folder)):
        raise InvalidArgument(f"{folder} exists already.", "Choose a new folder, or delete it.", field="output_dir")
    return folder
