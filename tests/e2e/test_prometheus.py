"""Debian's Prometheus scrapes two sidecars beside real llama-servers, and what is in deploy/ is put to its tools."""

import json
import math
import re
import shutil
import subprocess
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from devkit.paths import ROOT
from devkit.serving import OPENER, free_port
from support.command import run
from support.production import eventually
from support.profiling import report_of

DEPLOY = ROOT / "deploy"
PROMPTS = ["a", "b c d " * 12, "e f", "g " * 30, "h"]


class Prometheus:
    def __init__(self, machine, targets: list[str]) -> None:
        self._address = f"127.0.0.1:{free_port()}"
        job = {"job_name": "pertoken", "static_configs": [{"targets": targets}]}
        settings = {"global": {"scrape_interval": "250ms"}, "scrape_configs": [job]}
        (machine.cwd / "prometheus.yml").write_text(json.dumps(settings))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={self._address}"]
        machine.start(["prometheus", *flags], stderr=subprocess.DEVNULL)

    def values(self, query: str) -> list[float]:
        url = f"http://{self._address}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        try:
            with OPENER.open(url, timeout=60) as response:
                return [float(each["value"][1]) for each in json.load(response)["data"]["result"]]
        except OSError as error:
            assert getattr(error, "code", 503) == 503, f"{query}: {error.read()}"
            return []

    def wait_for(self, query: str, value: float) -> None:
        eventually(lambda: self.values(query) == [value])


def dashboard_queries() -> list[str]:
    dashboard = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"][1:]:
        queries.append(re.sub(r"label_values\((.*), (\w+)\)", r'count({\2!=""} and \1)', variable["query"]))
    return [re.sub(r"\$(service|model)", ".*", each).replace("$__rate_interval", "5m") for each in queries]


def test_promql_counts_every_token_served_and_the_dashboard_has_data(machine, llama_server, model):
    folders = [machine.folder, machine.folder / "second"]
    flags = [model("tiny"), "-np", 3, "-t", 1, "-b", 32]
    servers = [
        llama_server(*flags, env=machine.attaching("--service", "chat")),
        llama_server(*flags, env={"PERTOKEN_DIR": folders[1]}, prefix=[machine.pertoken, "run", "--no-record", "--"]),
    ]
    sidecars = [machine.sidecar(env={"PERTOKEN_DIR": folder}) for folder in folders]
    prometheus = Prometheus(machine, [each.address for each in sidecars])
    streaming = machine.engine(PERTOKEN_SERVICE="streaming")
    llamas = 'service=~"chat|llama-server"'

    replies = []
    for tokens in (12, 20):
        streaming.do("reads", 5)
        with ThreadPoolExecutor() as pool:
            for some in pool.map(lambda server, n=tokens: server.complete_together(PROMPTS, n), servers):
                replies += some
        served = sum(reply["tokens_predicted"] for reply in replies)
        prometheus.wait_for(f"sum(pertoken_output_tokens_total{{{llamas}}})", served)
        prometheus.wait_for("count(count by (instance) (pertoken_ledger_steps_total{phase='decode'}))", 2)
    assert served == 2 * len(PROMPTS) * 32
    prompts = sum(reply["timings"]["prompt_n"] for reply in replies)
    # Each token but a request's last is fed back.
    prometheus.wait_for("sum(pertoken_input_tokens_total{phase!='other'})", prompts + served - len(replies))
    prometheus.wait_for("sum(pertoken_inter_token_latency_seconds_count)", served - len(replies))
    for name in ("time_to_first_token", "time_per_output_token", "request_duration"):
        prometheus.wait_for(f"sum(gen_ai_server_{name}_seconds_count)", len(replies))

    for query in dashboard_queries():
        eventually(lambda query=query: any(map(math.isfinite, prometheus.values(query))) or print(query))
    rules = yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())
    assert all(prometheus.values(rule["expr"]) for rule in rules["groups"][0]["rules"])
    for sidecar in sidecars:
        result = run(["promtool", "check", "metrics"], input=sidecar.scrape().text)
        assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize("build", [9222, 6191])
def test_the_report_says_whose_prefill_held_up_a_token(pertoken, llama_server, model, build):
    server = llama_server(
        model("tiny"), "-np", 2, "-t", 1, prefix=[pertoken.path, "run", "-o", "run.ptk", "--"], build=build
    )
    body = {"prompt": "a", "n_predict": 200, "ignore_eos": True}
    server.request("/completion", body | {"n_predict": 3})
    with ThreadPoolExecutor() as pool:
        long = pool.submit(server.request, "/completion", body)
        short = []
        while not long.done():
            short.append(server.complete("b c " * 10, 2))
    server.stop()
    report = report_of(pertoken, "run.ptk")
    (requests,) = [lane["requests"] for lane in report["lanes"] if "requests" in lane]
    count, tokens = 2 + len(short), 3 + long.result()["tokens_predicted"] + 2 * len(short)
    assert (requests["count"], requests["output_tokens"], requests["inter_token_count"]) == (
        count,
        tokens,
        tokens - count,
    )
    assert requests["inter_token_causes_ns"]["own_steps"] > 0
    assert (requests["inter_token_causes_ns"]["shared_prefill"] > 0) == ("mixed" in report["phases"])
    assert sum(requests["longest_inter_token_ns"].values()) == requests["inter_token_ns"]["max"]


def test_the_rules_pass_their_tests():
    run(["promtool", "test", "rules", DEPLOY / "prometheus/rules_test.yml"], check=True)


def test_systemd_finds_no_fault_in_the_units(pertoken, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    unit = (DEPLOY / "systemd/pertoken.service").read_text().replace("/usr/local/bin/pertoken", str(pertoken.path))
    (tmp_path / "pertoken.service").write_text(unit)
    (tmp_path / "engine.service").write_text((DEPLOY / "systemd/engine.conf").read_text() + "ExecStart=/bin/true\n")
    result = run(["systemd-analyze", "verify", *tmp_path.glob("*.service")])
    assert (result.returncode, result.stderr) == (0, "")


def test_the_kubernetes_example_starts_a_sidecar_that_shares_the_engines_folder(machine):
    pod = yaml.safe_load((DEPLOY / "kubernetes/llama-server.yaml").read_text())["spec"]["template"]["spec"]
    for container in pod["containers"]:
        mounts = {each["mountPath"]: each["name"] for each in container["volumeMounts"]}
        assert mounts[{each["name"]: each["value"] for each in container["env"]}["PERTOKEN_DIR"]] == "segments"
        assert set(mounts.values()) <= {volume["name"] for volume in pod["volumes"]}
    listen, _, *flags = container["args"]
    assert listen == "--listen"
    sidecar = machine.sidecar(*[each.lstrip("/") for each in flags])
    assert sidecar.get(container["livenessProbe"]["httpGet"]["path"]).status == 200
