def merge(intervals: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The same points as the fewest intervals, in order."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            start, before = merged.pop()
            end = max(end, before)
        merged.append((start, end))
    return merged
