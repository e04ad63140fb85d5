"""`runtime.subscripts`, over terms."""

from . import terms, values
from .terms import Term, all_of, any_of, choose, negate
from .values import EMPTY, UNKNOWN, Items, Scalar, Subscript, equals, merge

_ONE = Scalar(1)
_TRUE = Scalar(True)


def has_tensor(subscripts: Items) -> Scalar:
    return Scalar(
        any_of(
            all_of([subscripts.has(i), any_of([entry.is_index, entry.is_mask])])
            for i, entry in enumerate(subscripts.entries)
        )
    )


def subscripts_fit(shape: Items, subscripts: Items) -> Scalar:
    return _apply(shape, subscripts)[0]


def subscript_shape(shape: Items, subscripts: Items) -> Items:
    fits, result = _apply(shape, subscripts)
    chosen: Items = merge(fits.false, EMPTY, result)
    return chosen


def _axes_taken(entry: Subscript) -> Term:
    single = any_of([entry.is_integer, entry.is_slice, entry.is_index])
    return choose(entry.is_mask, entry.shape.length, choose(single, 1, 0))


def _apply(shape: Items, subscripts: Items) -> tuple[Scalar, Items]:
    # A missing subscript is made one of no kind, which takes no axis.
    nothing = Subscript(False, False, False, False, False, 0, 0, 1, EMPTY)
    entries = [
        merge(subscripts.has(i), entry, nothing)
        for i, entry in enumerate(subscripts.entries)
    ]
    spare = terms.subtract(shape.length, terms.add(*map(_axes_taken, entries)))
    ellipses = terms.add(*(choose(entry.is_ellipsis, 1, 0) for entry in entries))
    fits = [Scalar(terms.at_most(0, spare)), Scalar(terms.at_most(ellipses, 1))]
    capacity = len(shape.entries) + len(entries)
    kept, picked = EMPTY, EMPTY
    axis, place, any_picked = 0, 0, False
    for position, entry in enumerate(entries):
        end = terms.add(axis, choose(entry.is_ellipsis, spare, _axes_taken(entry)))
        sizes, axis = values.part(shape, axis, end), end
        size = values.at(sizes, 0, Scalar(0))
        in_range = terms.within(
            entry.start, terms.multiply(-1, size.value), terms.add(size.value, -1)
        )
        fits += [
            merge(entry.is_slice, Scalar(terms.less(0, entry.step)), _TRUE),
            merge(entry.is_integer, Scalar(in_range, size.unknown), _TRUE),
            merge(entry.is_mask, values.same(entry.shape, sizes), _TRUE),
        ]
        picks = any_of([entry.is_mask, all_of([entry.is_index, entry.shape.has(0)])])
        indices = merge(entry.is_mask, Items.of([UNKNOWN]), entry.shape)
        picked = _broadcast(picked, merge(picks, indices, EMPTY), fits)
        apart = all_of([any_picked, negate(terms.equal(place, kept.length))])
        place = choose(picks, choose(apart, -1, kept.length), place)
        any_picked = any_of([any_picked, picks])

        new_axis = all_of([subscripts.has(position), negate(any_of(entry[:5]))])
        added = merge(entry.is_ellipsis, sizes, EMPTY)
        added = merge(entry.is_slice, Items.of([_sliced(size, entry)]), added)
        kept = values.join(kept, merge(new_axis, Items.of([_ONE]), added))
        kept = Items.of(kept.entries[:capacity], kept.length)

    kept = values.join(kept, values.part(shape, axis, shape.length))
    kept = Items.of(kept.entries[:capacity], kept.length)
    place = terms.greatest(place, 0)
    head = values.join(values.part(kept, 0, place), picked)
    result = values.join(head, values.part(kept, place, kept.length))
    entries = list(result.entries[: capacity + len(picked.entries)])
    return values.every(fits), Items.of(entries, result.length)


def _sliced(size: Scalar, entry: Subscript) -> Scalar:
    start, stop = (values.clamp(end, size.value) for end in (entry.start, entry.stop))
    span = terms.greatest(terms.subtract(stop, start), 0)
    step = terms.greatest(entry.step, 1)
    return Scalar(terms.divide(terms.add(span, step, -1), step), size.unknown)


def _broadcast(left: Items, right: Items, fits: list[Scalar]) -> Items:
    rank = terms.greatest(left.length, right.length)
    sizes = []
    for back in range(-max(len(left.entries), len(right.entries)), 0):
        a, b = values.at(left, back, _ONE), values.at(right, back, _ONE)
        a_is_one, b_is_one, alike = equals(a, _ONE), equals(b, _ONE), equals(a, b)
        fits.append(values.some([alike, a_is_one, b_is_one]))
        size = merge(any_of([b_is_one.true, a_is_one.false, alike.true]), a, UNKNOWN)
        sizes.append(merge(any_of([a_is_one.true, b_is_one.false]), b, size))
    return values.part(Items.of(sizes), terms.subtract(len(sizes), rank), len(sizes))
