"""slow_typist.py PROMPT SECONDS LINE... -- COMMAND: types each line that long after COMMAND has printed PROMPT."""

import subprocess
import sys
import time

split = sys.argv.index("--")
prompt, seconds, *lines = sys.argv[1:split]
with subprocess.Popen(sys.argv[split + 1 :], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
    assert program.stdin is not None
    assert program.stdout is not None
    for line in lines:
        shown = b""
        while not shown.endswith(prompt.encode()) and (byte := program.stdout.read(1)):
            shown += byte
        time.sleep(float(seconds))
        program.stdin.write(line.encode() + b"\n")
        program.stdin.flush()
    program.communicate()
