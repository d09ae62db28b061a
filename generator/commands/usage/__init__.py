"""Which of CUDA's names some Python code uses. The code is read, and never run.

CUDA's names are distinctive, so a name counts wherever it stands as an attribute, an import or a
whole string. No value is traced. Imports only tell which bindings a name comes from.

`project` finds the files, `imports` says which bindings an import means, `scanning` notes the
names, and `guards` tells whether the code can do without a function.
"""

from .findings import Gap, Place, Usage, Use
from .scanning import scan

__all__ = ["Gap", "Place", "Usage", "Use", "scan"]
