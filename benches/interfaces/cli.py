"""Times the `memcore` command, a whole process for each call."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

from harness import Command, describe_memory, peak_mib
from inputs import json_lines
from timings import Timings, report
from workload import CALLS, ERASURES, LIST_LIMIT, PROJECT, Workload, to_base64


def time_cli(workload: Workload, command: Command) -> Timings:
    def run(*arguments: object) -> str:
        return command.run("--json", "--project", PROJECT, *arguments)

    timings = Timings()
    command.run("stop")
    timings.measure("open", run, "recall", "the first search")
    timings.measure_each("recall", partial(run, "recall", "--"), workload.queries)
    timings.measure_each("context", partial(run, "context", "--prompt"), workload.queries)
    for _ in range(CALLS):
        timings.measure("list", run, "list", "-n", LIST_LIMIT)
    report_service_memory(command)

    notes = workload.random_texts(CALLS)
    replies = timings.measure_each("remember", partial(run, "remember", "--"), notes)
    command.run("flush")
    for reply in replies[:ERASURES]:
        timings.measure("forget", run, "forget", json.loads(reply)["id"])
    timings.measure("export", run, "export")
    time_import(timings, workload, command)
    return timings


def report_service_memory(command: Command) -> None:
    # The service tidies up two seconds after its start.
    time.sleep(2)
    service = command.service()
    report(f"the service holds {describe_memory(service)}, after a peak of {peak_mib(service)}")


def time_import(timings: Timings, workload: Workload, command: Command) -> None:
    def import_and_search(files: list[Path]) -> None:
        for file in files:
            command.run("import", "--project", "again", file)
        command.run("recall", "--project", "again", workload.queries[0])

    with tempfile.TemporaryDirectory() as scratch:
        files = []
        for index, batch in enumerate(workload.batches()):
            file = Path(scratch, f"{index}.jsonl")
            file.write_text(json_lines(batch.records(to_base64)))
            files.append(file)
        timings.measure("import, vectors given", import_and_search, files)
    command.run("project", "forget", "again", "--yes")
