"""The fixtures that give a test its machines."""

import shutil
import tempfile
from pathlib import Path

import pytest
from machine import Machine


@pytest.fixture
def new_machine():
    """Makes machines. Without `model`, they search by keywords alone, and so start faster."""
    folder = Path(tempfile.mkdtemp(prefix="memcore-")).resolve()
    machines = []

    def make(name="home", model=False):
        machine = Machine(folder / name, model=model)
        machines.append(machine)
        if model:
            machine.fetch_model()
        return machine

    yield make
    for machine in machines:
        machine.close()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def machine(new_machine):
    return new_machine()


@pytest.fixture
def machine_with_model(new_machine):
    return new_machine(model=True)
