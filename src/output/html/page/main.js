// The page's frame, and the choice of lane, phase and theme.
import { hideTip, redrawAll, tip } from "./canvas.js";
import { changesSection, movedOpsSection } from "./changes.js";
import { data, readSteps, viewOf } from "./data.js";
import { button, chips, chooser, eachSide, el, fill, plainTable, section } from "./dom.js";
import { latencySection } from "./latency.js";
import { layersSection, opsSection } from "./ops.js";
import { nearestStep, requestsSection } from "./requests.js";
import { showStep } from "./step.js";
import { stepsSection } from "./steps.js";
import { expertsSection, readsSection } from "./streaming.js";
import { bytes, duration, largest, percent, whole } from "./units.js";
import { verdictSection } from "./verdict.js";

const sideLabels = data.diff ? ["Before", "After"] : [];
/** A trace may name neither its model nor its program, which then goes by its pid. */
function laneName(lane) {
  const { file } = data.runs.find((run) => run.lanes.includes(lane));
  return lane.model || (/^(process( \d+)?)?$/.test(lane.program) ? file.split("/").at(-1) : lane.program);
}

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const apply = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    made.setAttribute("aria-pressed", dark);
    redrawAll();
  };
  const made = button("Dark", () => apply(root.dataset.theme !== "dark"), "Dark theme");
  made.className = "theme";
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return made;
}

/** They qualify everything else, so they follow the verdict. A diff's warnings have its losses. */
function notices() {
  const all = data.runs.flatMap(({ losses, notes }, i) => {
    const side = sideLabels[i] ? `${sideLabels[i]}: ` : "";
    const lost = losses.map(([name, count]) => `${name} ${whole(count)}`).join(", ");
    return [
      lost && !data.diff && el("p.notice.failed", el("b", "Lost: "), lost),
      ...notes.map((note) => el("p.notice", side, note)),
    ].filter(Boolean);
  });
  return all.length !== 0 && el("div.card.notices", all);
}

function runSection() {
  const runs = data.runs.map((run, i) => ({ run, label: sideLabels[i] }));
  const fact = ([name, value]) => [
    name,
    name.includes("_bandwidth") && value > 0 ? `${bytes(Number(value))}/s` : value,
  ];
  const device = ([name, ops, busy, span]) => [name, whole(ops), duration(busy), percent(busy, span)];
  const about = ({ run }) => [
    chips([["file", run.file], ...run.facts.map(fact)]),
    run.devices.length !== 0 && plainTable(["device", "ops", "busy", "of its span"], run.devices.map(device)),
  ];
  const hint = data.diff && "The changes cover every run. The charts show each side's run with the median time.";
  return section("run", data.diff ? "The runs shown" : "The run", hint, eachSide("beside", runs, about));
}

/** A report opens on its slowest step, and a diff on the typical step after the change. */
function firstPlace({ phase, steps }) {
  const index = data.diff ? phase.typical : phase.slow[0]?.index;
  return index === undefined ? steps.wall.indexOf(largest(steps.wall)) : steps.index.indexOf(index);
}

/** `wanted` is a step to open, by its place, and the numbers of the steps to zoom to. */
function phaseSections(lanes, name, requests, wanted) {
  const views = lanes.map((lane, i) => viewOf(data.runs[i], lane, name, sideLabels[i]));
  const step = el("section.card", { id: "step", tabindex: -1 });
  const open = (view, place) => {
    steps.choose(view, place);
    step.focus();
  };
  const steps = stepsSection(views, (view, place) => showStep(step, view, place, views[0], open));
  if (wanted) steps.zoomTo(views[0], wanted.first, wanted.last);
  steps.choose(views.at(-1), wanted?.place ?? firstPlace(views.at(-1)));
  return [
    data.diff && changesSection(name),
    verdictSection(views, open),
    notices(),
    requests,
    views.some((view) => view.steps.count > 1) && steps.element,
    step,
    data.diff ? movedOpsSection(name) : opsSection(views[0]),
    layersSection(views),
    latencySection(views),
    readsSection(views),
    expertsSection(views),
    runSection(),
  ];
}

function start() {
  const [heading, phases, main] = [el("div.heading"), el("div"), el("main")];
  const showLanes = (lanes) => {
    const title = [...new Set(lanes.map(laneName))].join(" → ");
    const [lane] = lanes;
    const settings = data.diff
      ? [
          ["before", data.diff.before],
          ["after", data.diff.after],
        ]
      : [...(lane.model && lane.program ? [["program", lane.program]] : []), ...lane.settings];
    document.title = `${title} · pertoken`;
    fill(heading, el("h1", title), chips(settings));
    const names = (data.diff ?? lane).phases.map(({ name }) => name);
    const requests = requestsSection(lane, (first, last, chosen) => {
      const { name, place } = nearestStep(
        lane.phases.map((phase) => [phase.name, readSteps(phase).index]),
        chosen,
      );
      showChooser(name);
      showPhase(name, { place, first, last });
      document.getElementById("step").focus();
    });
    const showPhase = (name, wanted) => {
      hideTip();
      fill(main, phaseSections(lanes, name, requests, wanted));
    };
    const choices = names.map((name) => [name, name]);
    const showChooser = (name) => fill(phases, chooser("Phase", choices, name, showPhase));
    showChooser(names[0]);
    showPhase(names[0]);
  };
  const { lanes, file } = data.runs[0];
  const onchange = (event) => showLanes([lanes[event.target.selectedIndex]]);
  const option = (lane) => el("option", `lane ${lane.id}: ${laneName(lane)}${lane.role === "draft" ? " (draft)" : ""}`);
  const laneChooser = lanes.length > 1 && el("select", { "aria-label": "Lane", onchange }, lanes.map(option));
  const brand = el("span.brand", "pertoken", el("span", data.diff ? " diff" : " report"));
  document.body.append(el("header", el("nav", brand, laneChooser, phases, themeButton())), heading, main, tip);
  addEventListener("scroll", hideTip);
  if (lanes.length) return showLanes(data.runs.map((run) => run.lanes[0]));
  fill(heading, el("h1", file));
  fill(main, el("section.card", el("h2.verdict", "No steps were recorded")), notices(), runSection());
}

start();
