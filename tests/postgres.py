"""A PostgreSQL server for one test. Run as a program, it prints its URL and serves until its input closes."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path


def programs():
    tools = Path(os.environ.get("TOOLS", Path.home() / ".cache/memcore-build"))
    places = [*Path("/usr/lib/postgresql").glob("*/bin"), tools / "postgres/bin"]
    found = shutil.which("initdb", path=os.pathsep.join([*map(str, places), os.environ["PATH"]]))
    assert found, "PostgreSQL is missing: run make test"
    return Path(found).parent


def query(url, statements):
    command = [programs() / "psql", "--quiet", "--tuples-only", "--no-align", url, "-c", statements]
    return subprocess.run(
        command, env={"LC_ALL": "C"}, check=True, capture_output=True, text=True
    ).stdout


@contextmanager
def database():
    # PostgreSQL refuses to run as root.
    nobody = pwd.getpwnam("nobody")
    user = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if user:
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)

        def run(program, *arguments):
            command = [programs() / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(
                command,
                cwd=folder,
                env={"LC_ALL": "C"},
                check=True,
                stdout=subprocess.DEVNULL,
                **user,
            )

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8")
        run(
            "pg_ctl",
            "start",
            "--wait",
            "-l",
            f"{folder}/log",
            "-o",
            f"-k {folder} -c listen_addresses=''",
        )
        try:
            yield f"postgresql://test@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


if __name__ == "__main__":
    with database() as url:
        print(url, flush=True)
        sys.stdin.read()
