def distance(a: str, b: str) -> int:
    """Keeps one row of the table, and compares without calling min()."""
    row = list(range(len(b) + 1))
    for left, letter in enumerate(a, 1):
        corner, row[0] = row[0], left
        for j, other in enumerate(b, 1):
            above = row[j]
            if letter != other:
                if above < corner:
                    corner = above
                if left < corner:
                    corner = left
                corner += 1
            left = row[j] = corner
            corner = above
    return row[-1]
