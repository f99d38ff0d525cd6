"""Knowledge in and out, as Open Knowledge Format bundles."""

from pkd.exchange.files import Files
from pkd.exchange.okf import conformance
from pkd.exchange.okf.bundle import Bundle, folder_in
from pkd.exchange.okf.exporting import Export
from pkd.exchange.okf.importing import Import
from pkd.exchange.transit import refuse_if_taken, write_folder
from pkd.model.errors import UnsafePath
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
    files, folder = _new_folder(project, output_dir)
    shown = files.shown(folder)

    def build(view: View) -> tuple[Export, Json]:
        export = Export(view, kinds or [], with_log=include_log_summary)
        validation = conformance.verdict(Bundle.of(shown, export.documents))
        texts = ((path, document.text) for path, document in export.documents.items())
        write_folder(str(project.root), files.disk.locate(folder), texts)
        return export, validation

    await call.runtime.sweep()
    export, validation = await call.read(build)
    counts = {"entity_count": len(export.entities), "relation_count": export.relation_count}

    def write(tx: Transaction) -> Json:
        name = files.stored(folder)
        summary = f"Exported {counted(len(export.entities), 'entity', 'entities')} to {name}"
        tx.log("okf.bundle-exported", summary, None, output_dir=name, **counts)
        return counts

    return await call.write(write, slow=False) | {
        "ok": validation["valid"],
        "bundle": shown,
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


def _new_folder(project: Project, given: str) -> tuple[Files, str]:
    files, folder = folder_in(project, given)
    if files.is_project and folder.partition("/")[0].lower() in (layout.CONTEXT, project.state.path.name):
        raise UnsafePath(f"{folder} lies among pkd's own files.", "Choose a folder outside context/ and .pkd/.")
    refuse_if_taken(files.disk.locate(folder), files.shown(folder))
    return files, folder
