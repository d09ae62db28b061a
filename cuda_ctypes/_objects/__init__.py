"""The objects: a module or a folder for each concept, behind flat names in the package."""

import sys

PACKAGE = __name__.rpartition(".")[0]

# A pickle of version 0.1 names a class by the module that it was in then.
for _name in ("buffer", "host", "kernel", "module"):
    _former = sys.modules[f"{__name__}.{_name}"] = type(sys)(f"{__name__}.{_name}")
    vars(_former)["__getattr__"] = sys.modules[PACKAGE].__getattr__
