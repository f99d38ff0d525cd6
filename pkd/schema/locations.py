"""Where the files that ship with pkd are: inside an installed package, or beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent

DATA_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent
BUILTIN_SCHEMAS = DATA_ROOT / "schemas"
