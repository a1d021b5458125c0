"""What people do to references. It stands, whatever a folder or a shop says later."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from treadbase.errors import ConflictError, NotFoundError
from treadbase.library.records import Details, LibraryAction, Reference, name_key, overruling
from treadbase.library.store import Store
from treadbase.library.text import label_of, valid

MOST_LISTED = 5


def edit(
    store: Store,
    id: int,
    brand: str,
    model: str,
    fields: Mapping[str, str],
    revision: int | None = None,
) -> None:
    """Replace a reference's brand, model and fields, unless it has moved on from `revision`."""
    with store.changing() as transaction:
        before = transaction.reference(id)
        after = replace(
            before, brand=valid(brand).strip(), model=valid(model).strip(), fields=dict(fields)
        )
        if after == before:
            return
        check_revision(before, revision)
        old, new = _values(before), _values(after)
        overruled = ({*before.overruled} | _overrulings(before)) - _overrulings(after)
        # Format 2 overruled a brand or a model for all sources, which typing it again lifts.
        overruled -= {overruling("brand", after.brand), overruling("model", after.model)}
        transaction.update(before, replace(after, overruled=tuple(sorted(overruled))))
        differences = [
            f'{name} "{old.get(name, "")}" to "{new.get(name, "")}"'
            for name in old | new
            if old.get(name) != new.get(name)
        ]
        transaction.log(LibraryAction.EDIT, f"{before.file}: {', '.join(differences)}")


def disown(store: Store, id: int, brand: str, model: str) -> int | None:
    """Take a name from every reference of this one's design. Returns the change's number.

    One that went by it takes another name that its sources give, if there is any.
    """
    key, changes = name_key(brand, model), []
    with store.changing() as transaction:
        for member in transaction.members(transaction.reference(id).design):
            is_own = name_key(member.brand, member.model) == key
            if not is_own and all(name_key(s.brand, s.model) != key for s in member.believed):
                continue
            overruled = tuple(sorted({*member.overruled, overruling("name", key)}))
            after = replace(member, overruled=overruled)
            if is_own:
                names = [(said.brand, said.model) for said in after.believed if said.model]
                other_brand, other_model = next(iter(names), ("", ""))
                after = replace(after, brand=other_brand, model=other_model)
            transaction.update(member, after)
            now_called = f'"{after.label}"' if after.model else "unnamed"
            changes.append(f"{member.file}, which became {now_called}" if is_own else member.file)
        note = f'{"; ".join(changes)}: not "{label_of(brand, model)}"'
        return transaction.log(LibraryAction.EDIT, note) if changes else None


def filled(reference: Reference, details: Details) -> Reference:
    """With its gaps filled, except by what a person has taken out."""

    def offered(name: str, value: str) -> str:
        return "" if reference.overrules(name, value) else value

    if reference.disowns(details.brand, details.model):
        details = replace(details, brand="", model="")
    fields = {name: text for name, text in details.fields.items() if offered(name, text)}
    return replace(
        reference,
        brand=reference.brand or offered("own brand", details.brand),
        model=reference.model or offered("own model", details.model),
        source=reference.source or details.source,
        product=reference.product or details.product,
        fields=reference.fields | {k: v for k, v in fields.items() if k not in reference.fields},
    )


def remove(store: Store, ids: Iterable[int]) -> None:
    """Remove references together, with the uppers that were kept only for them."""
    with store.changing() as transaction:
        references = [transaction.reference(id) for id in dict.fromkeys(ids)]
        uppers = {view for reference in references for view in transaction.views_of(reference)}
        for reference in references:
            transaction.remove(reference)
        for sha256 in sorted(uppers):
            view = transaction.skipped(sha256)
            if view and view.reviewed and not transaction.is_upper(sha256):
                transaction.discard(view)
        if transaction.changed:
            transaction.log(LibraryAction.REMOVE, listed(references))
    store.sweep()


def discard(store: Store, sha256: str) -> None:
    """Take a skipped picture off the review list. It is deleted, unless it is a shoe's upper."""
    with store.changing() as transaction:
        if not (picture := transaction.skipped(sha256)):
            raise NotFoundError("there is no such picture")
        if transaction.is_upper(sha256):
            transaction.put_skipped(replace(picture, reviewed=True))
            transaction.log(LibraryAction.DISCARD, f"{picture.file}, which stays as an upper")
        else:
            transaction.discard(picture)
            transaction.log(LibraryAction.DISCARD, picture.file)
    store.sweep()


def check_revision(reference: Reference, revision: int | None) -> None:
    """Refuse a change that was made on another revision than the present one."""
    if revision is not None and revision != reference.revision:
        raise ConflictError(f"{reference.file} has been changed since you opened it")


def listed(references: Sequence[Reference]) -> str:
    """The first few file names, for the log's note. The change itself holds them all."""
    files = ", ".join(reference.file for reference in references[:MOST_LISTED])
    more = len(references) - MOST_LISTED
    return f"{files} and {more} more" if more > 0 else files


def _values(reference: Reference) -> dict[str, str]:
    return reference.fields | {"brand": reference.brand, "model": reference.model}


def _overrulings(reference: Reference) -> set[str]:
    """What keeps its values from coming back. Other names that its sources give are untouched."""
    brand, model = reference.brand, reference.model
    values = reference.fields | {"own brand": brand, "own model": model}
    # One source may have given the brand, and another the model.
    names = {name_key(*name) for name in ((brand, model), (brand, ""), ("", model)) if any(name)}
    return {overruling(name, value) for name, value in values.items() if value} | {
        overruling("name", name) for name in names
    }
