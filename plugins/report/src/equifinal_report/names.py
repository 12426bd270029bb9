"""Users' names, to fit a figure."""


def shortened(text: str, most: int = 50) -> str:
    """At `most` so many characters. Names mostly differ at their ends, so the middle goes."""
    return text if len(text) <= most else f"{text[: (most - 1) // 2]}…{text[-(most // 2) :]}"
