from .borrowing import borrowed as borrowed
from .cache import cache_folder as cache_folder
from .cache import read_cached as read_cached
from .cache import write_cached as write_cached
from .compiling import kernel as kernel
from .parts import merged as merged
from .parts import part as part
from .views import empty as empty
