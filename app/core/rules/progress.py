from collections.abc import Callable

# Reports the progress of a long task: (stage, amount done, total if known).
ProgressCallback = Callable[[str, int, int | None], None]
