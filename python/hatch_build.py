"""Compiles cmd/libwinnow into the wheel, and puts its sources into the sdist."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMMAND = "./cmd/libwinnow"
LIBRARY = "libwinnow.so"
MACOS_TARGET = "12.0"  # the oldest that Go supports
SDIST_MODULE = "go"  # the sdist's folder for the Go module
SOURCE_SUFFIXES = {".go", ".c", ".h", ".s"}


def go(module: Path, *args: str) -> str:
    environment = {**os.environ, "CGO_ENABLED": "1", "MACOSX_DEPLOYMENT_TARGET": MACOS_TARGET}
    done = subprocess.run(["go", *args], cwd=module, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"winnow-parquet: `go {args[0]}` failed; its messages are above")
    return done.stdout


def find_module(project: Path) -> Path:
    for module in (project / SDIST_MODULE, project.parent):
        if (module / COMMAND).is_dir():
            return module
    sys.exit("winnow-parquet: the Go sources are missing; build from python/ inside a whole clone, or from an sdist")


def check_tools(module: Path) -> None:
    if os.name != "posix":
        sys.exit("winnow-parquet: Windows is not supported; use WSL, or the winnow command")
    if not shutil.which("go"):
        sys.exit("winnow-parquet: building needs Go 1.26 or later on PATH; get it from https://go.dev/dl/")
    compiler = shlex.split(go(module, "env", "CC"))[0]
    if not shutil.which(compiler):
        sys.exit(f"winnow-parquet: building needs a C compiler, and {compiler} is not on PATH; install it or set CC")


def platform_tag() -> str:
    name = f"macosx-{MACOS_TARGET}-{platform.machine()}" if sys.platform == "darwin" else sysconfig.get_platform()
    return name.replace("-", "_").replace(".", "_")


def sources(module: Path) -> list[Path]:
    folders = go(module, "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", COMMAND)
    files = [file for folder in folders.splitlines() if folder for file in Path(folder).iterdir()]
    code = [file for file in files if file.suffix in SOURCE_SUFFIXES and not file.name.endswith("_test.go")]
    return [*code, module / "go.mod", module / "go.sum", module / "LICENSE"]


class GoBuildHook(BuildHookInterface):  # type: ignore[type-arg]  # its parameters differ between releases
    scratch: str | None = None

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        project = Path(self.root).resolve()
        module = find_module(project)
        check_tools(module)
        include = build_data["force_include"]
        if self.target_name == "sdist":
            include.update({str(file): f"{SDIST_MODULE}/{file.relative_to(module)}" for file in sources(module)})
            return
        self.scratch = tempfile.mkdtemp()
        library = Path(self.scratch, LIBRARY)
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -w"]
        go(module, "build", *flags, "-o", str(library), COMMAND)
        if version == "editable":
            in_place = project / "src" / "winnow" / LIBRARY
            in_place.unlink(missing_ok=True)  # a running process may have the old one mapped
            shutil.copy(library, in_place)
            return
        include.update({str(library): f"winnow/{LIBRARY}", str(module / "LICENSE"): "winnow/LICENSE"})
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag()}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.scratch:
            shutil.rmtree(self.scratch)
