"""`crewtui record` puts this folder on PYTHONPATH, so every Python process of its command runs this file first.

It only waits for the import of a runtime or a server. It must stay harmless in any version of Python.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120
_PACKAGE = os.path.dirname(os.path.dirname(_HERE))  # noqa: PTH120
_AWAITED = (
    *("crewai", "crewtui.engine", "uvicorn", "gunicorn", "starlette", "werkzeug", "django"),
    *("streamlit", "gradio", "IPython", "_pytest"),
)


class _Waiter:
    has_fired = False

    def find_spec(self, name, path=None, target=None):  # type: ignore[no-untyped-def]
        if name not in _AWAITED or self.has_fired or sys.version_info < (3, 10):
            return None
        self.has_fired = True
        try:
            _start()
        except Exception:  # the program must run whatever becomes of the recorder
            return None
        import importlib.util

        return importlib.util.find_spec(name)  # again, since the recorder now has a finder of its own


def _start() -> None:
    """The built-in engine reports to its own package. Otherwise ours goes by a private name."""
    import importlib.util

    file, name = os.path.join(_PACKAGE, "__init__.py"), "crewtui"  # noqa: PTH118
    installed = importlib.util.find_spec(name)
    if not (installed and installed.origin and _has_recorder(installed.origin)):
        spec = importlib.util.spec_from_file_location(name := "_crewtui", file)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    importlib.import_module(name + ".recorder.start").start_from_environment()


def _has_recorder(origin: str) -> bool:
    return os.path.isdir(os.path.join(os.path.dirname(origin), "recorder"))  # noqa: PTH112, PTH118, PTH120


def _run_the_next_sitecustomize() -> None:
    """The one that Python would have run without ours."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]  # noqa: PTH100
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if getattr(error, "name", __name__) != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.meta_path.insert(0, _Waiter())
_run_the_next_sitecustomize()
