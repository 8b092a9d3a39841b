def commonest(items, most):
    """The `most` commonest items with their counts. Of equals, the one seen first leads."""
    items = list(items)
    seen = []
    for item in items:
        if item not in seen:
            seen.append(item)
    counts = [(item, items.count(item)) for item in seen]
    return sorted(counts, key=lambda pair: -pair[1])[:most]
