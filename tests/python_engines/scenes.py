"""The programs of these tests, and their reports."""

from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
ALONE = {"PYTHONPATH": None}


@dataclass(frozen=True)
class Profiled:
    """A program that runs scenes, each on a model of the scene's name, and prints what each gave."""

    report: dict
    results: dict

    def lane(self, scene: str) -> dict:
        [lane] = [lane for lane in self.report["lanes"] if lane["model"] == scene and lane["role"] == "main"]
        return lane

    def steps(self, scene: str) -> list[tuple[str, int, int]]:
        steps = [step for step in self.report["steps"] if step["lane"] == self.lane(scene)["id"]]
        return [(step["phase"], step["input_tokens"], step["output_tokens"]) for step in steps]

    def findings(self, scene: str, phase: str = "decode") -> list[dict]:
        """But for those about the machine, which a busy one adds."""
        found = self.lane(scene)["phases"][phase]["verdict"]["findings"]
        return [each for each in found if each["kind"] not in {"cpu_contention", "too_many_threads", "too_few_threads"}]


def line_of(program: str, text: str) -> int:
    [number] = [i + 1 for i, line in enumerate((PROGRAMS / program).read_text().splitlines()) if text in line]
    return number
