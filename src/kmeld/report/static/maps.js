// Fill the report's maps section from the data that lies in it.

import { bytes, element, legend, mapKit } from "./mapgrid.js";
import { player } from "./replay.js";

const MOST_MATCHES = 8;

const section = document.getElementById("maps");
const find = (selector) => section.querySelector(selector);
const findAll = (selector) => [...section.querySelectorAll(selector)];
const data = JSON.parse(find("#maps-data").textContent);
const { addMap, colorScale, unpack } = await mapKit(data.map);

function inflate(base64) {
  const stream = new Blob([bytes(base64)]).stream();
  return new Response(stream.pipeThrough(new DecompressionStream("deflate")));
}

function showCenters({ centers, means, scales }) {
  const pictures = findAll("#center-maps figure").map(addMap);
  const [usual] = unpack(means);
  const overall = unpack(centers);
  const place = overall.map((center) => center.map((value, at) => value - usual[at]));
  function show(view) {
    const scale = colorScale(scales[view]);
    ({ overall, place })[view].forEach((values, at) => pictures[at].paint(values, scale));
    find("#center-legend").replaceChildren(legend(scale));
  }
  find("#map-view").addEventListener("change", (event) => show(event.target.value));
  show("overall");
}

function showSwaps({ swaps, scales }) {
  swaps.forEach((swap, number) => {
    const maps = unpack(swap.maps);
    findAll(`#swap-${number} figure`).forEach((figure, at) => {
      const picture = addMap(figure);
      picture.paint(maps[at], colorScale(scales.overall));
      picture.outline(swap.places);
    });
  });
}

function showReplay({ frames, scales }) {
  if (!frames.length) return;
  const scale = colorScale(scales.overall);
  const pictures = unpack(frames[0].centers).map(() => addMap(find("#replay .map-grid")));
  player(find("#replay .map-player"), frames, (frame) =>
    unpack(frame.centers).forEach((values, at) => pictures[at].paint(values, scale)),
  );
}

async function showLookup({ rows, scales }) {
  const { names, clusters } = await inflate(rows.listing).json();
  const buffer = await inflate(rows.cells).arrayBuffer();
  const cells = rows.areFlags ? new Uint8Array(buffer) : new Float32Array(buffer);
  const stride = cells.length / names.length;
  const lowered = names.map((name) => name.toLowerCase());
  const scale = colorScale(scales.row);
  const picture = addMap(find("#row-lookup figure"));
  if (!rows.areFlags) find("#row-lookup figure").append(legend(scale));

  function show(row) {
    const own = cells.subarray(row * stride, (row + 1) * stride);
    const flag = (place) => (own[place >> 3] >> (7 - (place & 7))) & 1;
    if (!rows.areFlags) picture.paint(own, scale);
    else picture.fill((at) => scale(flag(at)), (at) => (flag(at) ? "present" : "absent"));
    const cluster = element("span", "map-size", data.clusters[clusters[row]].name);
    find("#row-lookup figcaption").replaceChildren(element("b", "", names[row]), " ", cluster);
  }

  function list(matches) {
    const items = matches.map((row) => {
      const button = element("button", "", names[row]);
      button.addEventListener("click", () => show(row));
      return element("li", "", button);
    });
    find(".map-matches").replaceChildren(...(items.length ? items : [element("li", "", "No row has that name.")]));
    if (items.length) show(matches[0]);
  }

  function search(text) {
    const matches = new Set();
    const tests = [(name) => name === text, (name) => name.startsWith(text), (name) => name.includes(text)];
    for (const test of tests) {
      lowered.forEach((name, row) => matches.size < MOST_MATCHES && test(name) && matches.add(row));
    }
    return [...matches];
  }

  const spread = Array.from({ length: MOST_MATCHES }, (_, at) =>
    Math.floor(rows.first + (at * names.length) / MOST_MATCHES) % names.length,
  );
  const examples = [...new Set(spread)];
  find("#row-name").addEventListener("input", ({ target }) => {
    const text = target.value.trim().toLowerCase();
    list(text ? search(text) : examples);
  });
  list(examples);
}

function showRowPlaces({ clusters, inCluster, rows, columns }) {
  addMap(find("#cluster-map")).fill(
    (place) => data.clusters[clusters[place]]?.color,
    (place) => {
      const name = data.clusters[clusters[place]]?.name ?? "no cluster";
      return rows[place] > 1 ? `${name} (${inCluster[place]} of ${rows[place]} rows)` : name;
    },
  );
  if (!columns.length) return;
  const picture = addMap(find("#column-map"));
  const choice = find("#map-column");
  function show() {
    const column = columns[choice.selectedIndex];
    const scale = colorScale(column.scale);
    picture.paint(unpack(column.values)[0], scale);
    find("#column-legend").replaceChildren(legend(scale));
  }
  choice.addEventListener("change", show);
  show();
}

if (data.byRow) {
  showRowPlaces(data.byRow);
} else {
  for (const show of [showCenters, showSwaps, showReplay, showLookup]) await show(data.byColumn);
}
section.toggleAttribute("drawn", true);
