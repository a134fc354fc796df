// The middle of the page: a card for each cluster, the maps and the charts.

import { director } from "./director.js";
import { element, legend, mapKit } from "./mapgrid.js";
import { button, counted, find, setText, showError } from "./page.js";
import { Channel } from "./server.js";

/** A card's measures in pixels, apart from its map. */
const CARD = { gap: 8, text: 78, sides: 22, narrowest: 125 };
const descriptions = new Channel();
let [cards, placeMap, scale] = [[], null, null];
/** The study's maps, if it has any. */
export let kit = null;

/** Ask the inspector for a cluster. */
const select = (cluster) => dispatchEvent(new CustomEvent("inspect", { detail: { cluster } }));

function swapNotice({ labels }, number) {
  const choice = (words, value) =>
    element(
      "label",
      "",
      Object.assign(element("input", ""), { type: "radio", name: `swap-${number}`, value }),
      words,
    );
  const text = element(
    "span",
    "",
    element("b", "", `${labels.join(" and ")} look swapped.`),
    " Each fits the other's neighbours better than its own.",
  );
  return element(
    "div",
    "notice",
    text,
    element("fieldset", "map-switch", choice("As given", ""), choice("Corrected", number)),
  );
}

async function layOut(study) {
  document.title = `${study.name} · kmeld`;
  find("#title").textContent = study.name;
  find("#swaps").replaceChildren(...study.swaps.map(swapNotice));
  find("#clusters").className = study.isByColumn ? "with-maps" : "";
  find("#charts").hidden = study.isByColumn;
  find("#axes").hidden = study.axes.length < 2;
  const options = () => study.axes.map((name) => new Option(name, name));
  find("#across").replaceChildren(new Option("All columns, flattened", ""), ...options());
  find("#up").replaceChildren(...options());
  for (const part of ["#clusters", "#legend", "#place-map"]) find(part).replaceChildren();
  [cards, scale] = [[], null];
  kit = study.map && (await mapKit(study.map));
  placeMap = kit && !study.isByColumn ? kit.addMap(find("#place-map")) : null;
}

function addCard(study) {
  const number = cards.length;
  const [name, size, description] = [
    element("b", ""),
    element("span", "map-size"),
    element("span", "map-description"),
  ];
  const node = button(
    "cluster",
    () => select(number),
    element("span", "cluster-title", element("span", "swatch"), name, size),
  );
  const picture = study.isByColumn ? kit.addMap(node) : null;
  picture?.outline(study.swaps.flatMap((swap) => swap.places));
  find("#clusters").appendChild(node).append(description);
  cards.push({ node, name, size, description, picture });
}

/** Make the maps as large as lets them all be seen at once. */
function fitMaps() {
  if (!cards[0]?.picture) return;
  const [grid, stage, box] = [
    find("#clusters"),
    find("#stage"),
    cards[0].picture.svg.viewBox.baseVal,
  ];
  const room = innerHeight - grid.getBoundingClientRect().top - stage.scrollTop - scrollY;
  const widthFor = (across) => {
    const height = room / Math.ceil(cards.length / across) - CARD.gap - CARD.text;
    return Math.min(
      (grid.clientWidth + CARD.gap) / across - CARD.gap,
      (height * box.width) / box.height + CARD.sides,
    );
  };
  const choices = cards.map((_, at) => at + 1);
  const best = choices.reduce((one, other) => (widthFor(other) > widthFor(one) ? other : one));
  const fits = widthFor(best) >= CARD.narrowest;
  const across = fits
    ? best
    : Math.max(1, Math.floor(grid.clientWidth / (CARD.narrowest + CARD.gap)));
  grid.style.setProperty("--across", across);
  grid.style.setProperty("--map-width", fits ? `${widthFor(best) - CARD.sides}px` : "100%");
}
new ResizeObserver(() => requestAnimationFrame(fitMaps)).observe(find("#stage"));

function drawCards({ clusters }, study) {
  if (cards.length !== clusters.length) {
    while (cards.length > clusters.length) cards.pop().node.remove();
    while (cards.length < clusters.length) addCard(study);
    fitMaps();
  }
  clusters.forEach(({ name, color, size }, number) => {
    const card = cards[number];
    card.node.style.setProperty("--color", color);
    setText(card.name, name === `Cluster ${number}` ? name : `${number} · ${name}`);
    setText(card.size, size === null ? "" : counted(size, study.noun));
    setText(card.description, "");
  });
}

function drawLegend({ maps }) {
  if (JSON.stringify(maps?.scale) === JSON.stringify(scale?.definition)) return;
  scale = kit.colorScale(maps.scale);
  find("#legend").replaceChildren(legend(scale));
}

function drawMaps({ maps, placeClusters, clusters }) {
  placeMap?.fill(
    (at) => clusters[placeClusters[at]]?.color,
    (at) => clusters[placeClusters[at]]?.name ?? "no cluster",
  );
  if (maps)
    kit.unpack(maps.centers).forEach((values, at) => cards[at].picture.paint(values, scale));
}

director.on.draw.push(async (shown, study) => {
  descriptions.abandon();
  find("#workspace").hidden = false;
  if (shown.study) await layOut(study);
  drawLegend(shown);
  drawCards(shown, study);
  drawMaps(shown);
  setText(find("#summary"), "");
  find("#cost").classList.toggle("empty", !shown.view.start);
  const charts = Object.entries(shown.charts);
  await Promise.all(
    charts.map(([id, { spec, tables, columns }]) =>
      spec ? find(`#${id}`).show(spec) : find(`#${id}`).update(tables, columns),
    ),
  );
  // For tests and the benchmark, which count what was really drawn.
  dispatchEvent(new CustomEvent("drawn", { detail: shown }));
});

director.on.change.push(() => {
  const { swaps, axes } = director.wanted;
  find("#swaps")
    .querySelectorAll("fieldset")
    .forEach((choice, number) => (choice.elements[Number(swaps.includes(number))].checked = true));
  if (director.isRunning && find("#axes").matches(":focus-within")) return;
  [find("#across").value, find("#up").value] = [axes[0] ?? "", axes[1]];
  find("#up").hidden = !axes.length;
});

director.on.rest.push(async ({ status }) => {
  if (status.cost === null) return;
  const answer = await descriptions.ask("describe", director.context).catch(showError);
  if (!answer) return;
  answer.descriptions.forEach(
    (line, at) => (cards[at].description.textContent = cards[at].node.title = line),
  );
  find("#summary").textContent = answer.summary;
  if (answer.standings) await find("#scatter").update({}, { points: answer.standings });
});

find("#swaps").addEventListener("change", () => {
  const chosen = [...find("#swaps").querySelectorAll(":checked")].filter(({ value }) => value);
  director.amend({ swaps: chosen.map(({ value }) => Number(value)) });
});

find("#axes").addEventListener("change", () => {
  const across = find("#across").value;
  const up = find("#up").value || director.study.axes.find((name) => name !== across);
  director.amend({ axes: across ? [across, up] : [] });
});

for (const chart of [find("#scatter"), find("#profile")]) {
  const watched = new WeakSet();
  // A chart has a new view after each change of spec or width.
  chart.addEventListener("pointerdown", async () => {
    const view = await chart.view;
    if (watched.has(view)) return;
    watched.add(view);
    view.addEventListener(
      "click",
      (_, item) => Number.isInteger(item?.datum?.cluster) && select(item.datum.cluster),
    );
  });
}

find("#place-map").addEventListener("click", ({ target }) => {
  const cluster = director.shown.placeClusters[target.dataset.place];
  if (cluster >= 0) select(cluster);
});
