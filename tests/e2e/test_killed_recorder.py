"""A recording opens whenever its writer is killed. tests/trace/recording_test.cpp aims at the writes themselves."""

import random
import subprocess
import time

from support.command import kill_group
from support.production import eventually
from support.profiling import report_of


def test_run_and_record_killed_at_random_moments_leave_files_that_open(machine, pertoken, tmp_path):
    pid = machine.engine().do("forever", 2).pid

    def start(number: int) -> subprocess.Popen:
        words = ["run", "--", machine.engine_program] if number % 2 else ["record", "--follow", "--pid", pid]
        command = [machine.pertoken, words[0], "-o", f"{number}.ptk", *words[1:]]
        process = machine.start(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        process.stdin.write("forever 2\n")
        process.stdin.flush()
        eventually((tmp_path / f"{number}.ptk").exists)
        return process

    def steps_in(number: int) -> int:
        report = report_of(pertoken, f"{number}.ptk")
        assert (report["losses"]["cut_off"], report["losses"].get("corrupt_input", 0)) == (1, 0)
        return report["phases"].get("decode", {}).get("steps", 0)

    generator = random.Random(1)
    processes = [start(number) for number in range(8)]
    for number, process in enumerate(processes):
        if number >= 6:
            eventually(lambda number=number: steps_in(number))
        time.sleep(generator.uniform(0, 0.6))
        before = steps_in(number)
        kill_group(process)
        assert steps_in(number) >= before
