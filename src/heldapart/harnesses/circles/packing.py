def circles() -> list[tuple[float, float, float]]:
    """26 circles as (x, y, radius): a grid of 25, and a small one between four of them."""
    grid = [(0.1 + 0.2 * i, 0.1 + 0.2 * j, 0.0999) for i in range(5) for j in range(5)]
    return [*grid, (0.2, 0.2, 0.0415)]
