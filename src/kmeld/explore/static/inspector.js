// The panel for one cluster or one row, and the search that finds rows.

import { director } from "./director.js";
import { element, legend } from "./mapgrid.js";
import { button, counted, find, showError } from "./page.js";
import { ask, Channel } from "./server.js";
import { kit } from "./stage.js";

const FIRST_MEMBERS = 25;
const [panel, body, matches] = [find("#inspector"), find("#inspector div"), find("#matches")];
const [details, searches] = [new Channel(), new Channel()];
/** {row}, or {cluster, color, count}. The colour finds a cluster again when numbers change. */
let subject = null;

function inspect(next) {
  const color = director.shown.clusters[next?.cluster]?.color;
  subject = next && { count: FIRST_MEMBERS, color, ...next };
  panel.hidden = !subject;
  matches.hidden = true;
  mark();
  refresh().catch(showError);
}

function mark() {
  [...find("#clusters").children].forEach((card, at) =>
    card.classList.toggle("selected", at === subject?.cluster),
  );
}

const rowItems = (rows) =>
  rows.map(({ row, name }) =>
    element(
      "li",
      "",
      button("", () => inspect({ row }), name),
    ),
  );

function barTable(bars) {
  if (!bars?.length) return "";
  const rows = bars.map(({ name, value, overall, length }) => {
    const bar = element("span", length < 0 ? "low" : "high");
    bar.style.setProperty("--length", Math.abs(length));
    const heading = Object.assign(element("th", "", name), { scope: "row", title: name });
    return element(
      "tr",
      "",
      heading,
      element("td", "track", bar),
      element("td", "number", value),
      element("td", "number overall", overall),
    );
  });
  const head = element(
    "tr",
    "",
    element("td", ""),
    element("td", ""),
    element("th", "number", "Here"),
    element("th", "number", "Overall"),
  );
  return element("table", "bars", element("thead", "", head), ...rows);
}

function nameField(cluster, name) {
  const field = Object.assign(element("input", ""), { value: name, maxLength: 60, id: "name" });
  field.addEventListener("focus", () => field.select());
  field.addEventListener("change", async () => {
    field.blur();
    await ask("rename", { ...director.context, cluster, name: field.value }).then(
      () => director.go({}),
      (error) => {
        field.value = name;
        showError(error);
      },
    );
  });
  return element("label", "name", element("span", "caption", "Name (type to rename)"), field);
}

async function clusterParts({ cluster, count }, { clusters, status }, { noun }) {
  const { name, size } = clusters[cluster];
  if (status.cost === null)
    return [
      element("h2", "", name),
      element("p", "caption", `It has no ${noun}s yet. Press Step or Run.`),
    ];
  const { description, bars, members, hasMore } = await details.ask("cluster", {
    ...director.context,
    cluster,
    count,
  });
  return [
    nameField(cluster, name),
    element("p", "", description),
    barTable(bars),
    element("h3", "", `${counted(size, noun)}, the most typical first`),
    element("ul", "map-matches", ...rowItems(members)),
    hasMore ? button("", () => inspect({ cluster, count: 4 * count }), "Show more") : "",
  ];
}

async function rowParts({ row }, { clusters }) {
  const found = await details.ask("row", { ...director.context, row });
  const { cluster } = found;
  const home =
    cluster === null
      ? ["It has no cluster yet."]
      : [
          "In ",
          element("span", "swatch"),
          button("link", () => inspect({ cluster }), clusters[cluster].name),
        ];
  const map = element("div", "");
  if (found.map) {
    const [picture, scale, [values]] = [
      kit.addMap(map),
      kit.colorScale(found.scale),
      kit.unpack(found.map),
    ];
    if (found.areFlags)
      picture.fill(
        (at) => scale(values[at]),
        (at) => (values[at] ? "present" : "absent"),
      );
    else picture.paint(values, scale);
    map.append(
      found.areFlags
        ? element("p", "caption", `Present in ${counted(values.filter(Boolean).length, "place")}.`)
        : legend(scale),
    );
  } else if (found.place >= 0) {
    kit.addMap(map).fill(
      (at) => (at === found.place ? (clusters[cluster]?.color ?? "black") : null),
      () => "",
    );
  }
  subject.color = clusters[cluster]?.color;
  return [
    element("h2", "", found.name),
    element("p", "", ...home),
    map,
    barTable(found.bars),
    element("p", "document", found.text ?? ""),
  ];
}

async function refresh() {
  details.abandon();
  if (!subject) return;
  const parts = await ("row" in subject ? rowParts : clusterParts)(
    subject,
    director.shown,
    director.study,
  );
  if (document.activeElement.id === "name") return;
  body.style.setProperty("--color", subject.color ?? "var(--muted)");
  body.replaceChildren(...parts);
  body.inert = false;
}

director.on.draw.push((shown, study) => {
  details.abandon();
  body.inert = true;
  if (shown.study) {
    find("#search").value = "";
    find("#search").placeholder = study.searchHint;
    return inspect(null);
  }
  if (!subject || "row" in subject) return;
  const colors = shown.clusters.map(({ color }) => color);
  if (colors[subject.cluster] !== subject.color) subject.cluster = colors.indexOf(subject.color);
  if (subject.cluster < 0) inspect(null);
  mark();
});
director.on.rest.push(() => refresh().catch(showError));
addEventListener("inspect", ({ detail }) => inspect(detail));
find("#close").addEventListener("click", () => inspect(null));

let searching = null;
async function search() {
  const text = find("#search").value.trim();
  searches.abandon();
  const rows = text ? await searches.ask("search", { ...director.context, text }) : [];
  matches.replaceChildren(
    ...(rows.length ? rowItems(rows) : [element("li", "", "Nothing has that name.")]),
  );
  matches.hidden = !text;
}
find("#search").addEventListener("input", () => (searching = search().catch(showError)));
find("#search").addEventListener("keydown", async ({ key }) => {
  if (key !== "Enter") return;
  await searching;
  if (!matches.hidden) matches.querySelector("button")?.click();
});
addEventListener(
  "pointerdown",
  ({ target }) => target.closest("#finder") || (matches.hidden = true),
);
