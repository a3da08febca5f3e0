import shutil
import tempfile
from pathlib import Path

import pytest
from machine import NETWORK, Machine


@pytest.fixture
def machines():
    """Makes machines. Without `model`, they search by keywords alone, and so start faster."""
    folder, made = Path(tempfile.mkdtemp(prefix="memcore-")).resolve(), []

    def make(name="home", model=False):
        made.append(Machine(folder / name, model))
        if model:
            made[-1].run("remember", "--project", "warm", "the model is fetched once", env=NETWORK)
            made[-1].run("flush", timeout=1200)
            made[-1].run("project", "forget", "warm", "--yes")
        return made[-1]

    yield make
    for machine in made:
        machine.close()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def machine(machines):
    return machines()


@pytest.fixture
def with_model(machines):
    return machines(model=True)
