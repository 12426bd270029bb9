"""How many cores there are to use."""


def all_cores() -> int:
    """Those that this process may use, which in a container or a batch job is not all there are."""
    import loky

    return loky.cpu_count()
