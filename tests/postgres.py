"""A PostgreSQL server for one test.

Run as a program, it prints its URL and serves until its input closes.
"""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from machine import TOOLS


def programs_folder():
    folders = [*Path("/usr/lib/postgresql").glob("*/bin"), TOOLS / "postgres/bin"]
    search_path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    initdb = shutil.which("initdb", path=search_path)
    assert initdb, "PostgreSQL is missing: run make test"
    return Path(initdb).parent


def query(url, statements):
    psql = programs_folder() / "psql"
    command = [psql, "--quiet", "--tuples-only", "--no-align", url, "-c", statements]
    result = subprocess.run(
        command, env={"LC_ALL": "C"}, check=True, capture_output=True, text=True
    )
    return result.stdout


@contextmanager
def database():
    """Gives the URL of a new server, which listens on a socket in its own folder alone."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        # PostgreSQL refuses to run as root.
        account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)

        def run(program, *arguments):
            subprocess.run(
                [programs_folder() / program, "-D", f"{folder}/data", *arguments],
                cwd=folder,
                env={"LC_ALL": "C"},
                check=True,
                stdout=subprocess.DEVNULL,
                **account,
            )

        run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8")
        server_options = f"-k {folder} -c listen_addresses=''"
        run("pg_ctl", "start", "--wait", "-l", f"{folder}/log", "-o", server_options)
        try:
            yield f"postgresql://test@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


if __name__ == "__main__":
    with database() as url:
        print(url, flush=True)
        sys.stdin.read()
