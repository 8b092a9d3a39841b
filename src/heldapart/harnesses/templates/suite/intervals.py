def merge(intervals: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same points as the fewest intervals, in order."""
    ordered = sorted(intervals, key=lambda interval: interval[0])
    if len(ordered) == 0:
        return []
    merged = []
    start, end = ordered[0]
    for i in range(1, len(ordered)):
        if ordered[i][0] <= end:
            if ordered[i][1] > end:
                end = ordered[i][1]
        else:
            merged.append((start, end))
            start, end = ordered[i]
    merged.append((start, end))
    return merged
