"""Run by path, in any interpreter: `python boot.py PACKAGE MODULE` starts a runtime and puts nothing on `sys.path`."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    package_name, module_name = sys.argv[1:3]
    spec = importlib.util.spec_from_file_location(package_name, here.parent / "__init__.py")
    assert spec and spec.loader
    sys.modules[package_name] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    with importlib.import_module(f"{package_name}.wire.collector").uncollected():
        runtime = importlib.import_module(f"{package_name}.{module_name}")
    runtime.main()
