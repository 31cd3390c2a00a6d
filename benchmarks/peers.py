"""Builds a program with Larva or one of its peers, and gives the command that runs it."""

import json
import os
import sys
from pathlib import Path

import wasmtime
from measuring import HERE, LARVA, WORK, run, tool

USINGS = (
    "global using System; global using System.Collections.Generic; global using System.IO; global using System.Linq;"
)

os.environ.update(DOTNET_SYSTEM_GLOBALIZATION_INVARIANT="1", DOTNET_CLI_TELEMETRY_OPTOUT="1", GOTOOLCHAIN="local")


def output_for(source, suffix):
    folder = WORK / source.parent.name
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{source.stem}-{suffix}"


def is_current(output, source):
    return output.exists() and output.stat().st_mtime > source.stat().st_mtime


def larva(source, *flags):
    output = output_for(source, "larva" + "".join(flags))
    run(LARVA, "build", source, "-o", output, *flags)
    return [output]


def wasm(source):
    """Compiled ahead of time, so that the figure is the code's and not the engine's."""
    (module,) = larva(source, "--target", "wasm")
    compiled = module.with_suffix(".cwasm")
    compiled.write_bytes(wasmtime.Module.from_file(wasmtime.Engine(), module).serialize())
    return [sys.executable, HERE / "run_wasm.py", compiled]


def c(source):
    output = output_for(source, "c")
    if not is_current(output, source):
        run(tool("clang-19", "clang", "cc"), "-O3", source, "-o", output, "-lm")
    return [output]


def go(source):
    output = output_for(source, "go")
    if not is_current(output, source):
        run(tool("go"), "build", "-o", output, source)
    return [output]


def dotnet(source):
    """Calls the SDK's compiler directly, since `dotnet build` wants a package feed."""
    host, output = tool("dotnet"), output_for(source, "dotnet.dll")
    if not is_current(output, source):
        version, _, folder = run(host, "--list-sdks").splitlines()[-1].partition(" ")
        sdks = Path(folder.strip("[]"))
        references = sorted(sdks.parent.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*"))
        if not references:
            sys.exit("the .NET SDK has no reference assemblies")
        usings = WORK / "usings.cs"
        usings.write_text(USINGS)
        flags = ["-nologo", "-optimize", f"-out:{output}", *(f"-r:{path}" for path in references[-1].glob("*.dll"))]
        run(host, sdks / version / "Roslyn/bincore/csc.dll", *flags, usings, source)
        framework = {"name": "Microsoft.NETCore.App", "version": references[-1].parents[1].name}
        output.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
    return [host, output]
