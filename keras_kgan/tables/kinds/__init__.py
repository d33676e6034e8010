"""The kinds of column. Each file here that subclasses `Column` and gives it `names` adds one."""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
