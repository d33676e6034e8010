"""Copies the recipes and the presets, which live outside the package, into the wheel."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithData(build_py):
    def run(self) -> None:
        super().run()
        for source in ("train/recipes", "models"):
            target = Path(self.build_lib, "keras_kgan", "_shipped", source)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(source, target)


setup(cmdclass={"build_py": BuildWithData})
