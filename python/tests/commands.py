"""The commands as the wheel installs them."""

import subprocess
import sys


def command(name, *arguments):
    start = f"import sys, foldwork_commands; sys.argv[0] = '{name}'; sys.exit(foldwork_commands.{name}())"
    return [sys.executable, "-c", start, *map(str, arguments)]


def run(*arguments, name="foldwork", **options):
    return subprocess.run(command(name, *arguments), capture_output=True, check=False, **options)
