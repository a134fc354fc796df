// Many maps, repainted fast. Vega draws the map chart once; each picture is a copy of that
// drawing, and painting it changes only fills. Needs the global vegaEmbed.

const NO_DATA = "#e4e7eb";

function colorScale(view, definition) {
  const scale = view.scale("fill").copy().domain(definition.domain).range(definition.range);
  const color = (value) => (Number.isFinite(value) ? scale(value) : NO_DATA);
  const format = view.locale().format(definition.format);
  return Object.assign(color, {
    definition,
    format: (value) => (Number.isFinite(value) ? format(value) : "no value"),
  });
}

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export const bytes = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

function unpack(base64, size) {
  const values = new Float32Array(bytes(base64).buffer);
  return Array.from({ length: values.length / size }, (_, row) =>
    values.subarray(row * size, (row + 1) * size),
  );
}

/** The stops stand evenly apart, so that the short side of a scale can be read too. */
export function legend(scale) {
  const { title, domain, range, words } = scale.definition;
  const ramp = element("div", "map-ramp");
  ramp.style.background = `linear-gradient(to right in lab, ${range.join()})`;
  const stops = domain.map((value, stop) =>
    element("span", "", element("b", "", scale.format(value)), ` ${words[stop] ?? ""}`),
  );
  return element("div", "map-legend", title, ramp, element("div", "map-stops", ...stops));
}

const tooltip = element("div", "map-tooltip");
tooltip.hidden = true;
document.addEventListener("scroll", () => (tooltip.hidden = true), { passive: true });

class Picture {
  #paths;
  #fills = [];
  #describe = () => "";

  constructor(svg, names) {
    this.svg = svg;
    this.#paths = [...svg.querySelectorAll("[data-place]")];
    const point = (event) => this.#showTooltip(event, names);
    svg.addEventListener("pointermove", point);
    svg.addEventListener("pointerdown", point);
    svg.addEventListener("mouseleave", () => (tooltip.hidden = true));
  }

  /** Colour each place by its value. */
  paint(values, scale) {
    this.fill((place) => scale(values[place]), (place) => scale.format(values[place]));
  }

  /** Both arguments are functions of a place's number. */
  fill(color, describe) {
    this.#describe = describe;
    this.#paths.forEach((path, place) => {
      const fill = color(place) ?? NO_DATA;
      if (fill !== this.#fills[place]) path.setAttribute("fill", (this.#fills[place] = fill));
    });
  }

  outline(places) {
    for (const place of places) {
      const ring = this.#paths[place].cloneNode();
      ring.removeAttribute("data-place");
      ring.classList.add("map-outlined");
      this.#paths[place].parentNode.append(ring);
    }
  }

  #showTooltip({ target, clientX, clientY }, names) {
    const { place } = target.dataset;
    tooltip.hidden = place === undefined;
    if (tooltip.hidden) return;
    tooltip.replaceChildren(element("b", "", names[place]), ` ${this.#describe(Number(place))}`);
    const room = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
    tooltip.style.left = `${Math.max(4, Math.min(clientX + 12, room))}px`;
    tooltip.style.top = `${clientY - tooltip.offsetHeight - 10}px`;
  }
}

/**
 * Draw the spec of `blank_map`, whose places are numbered as in Python's `Location`. Gives
 * addMap(element), which appends a new picture as wide as the element;
 * colorScale(definition), which turns a Python `ColorScale` into a function from value to colour;
 * and unpack(base64), the rows of a packed table that has a column for each place.
 */
export async function mapKit(spec) {
  const holder = document.createElement("div");
  const options = { actions: false, renderer: "svg", tooltip: false };
  const drawn = await vegaEmbed(holder, { ...spec, padding: 0, background: null }, options);
  const svg = holder.querySelector("svg");
  for (const path of svg.querySelectorAll(".role-mark path")) {
    const { place } = path.__data__.datum;
    if (place !== undefined) path.dataset.place = place;
  }
  drawn.finalize();
  for (const name of ["width", "height", "style"]) svg.removeAttribute(name);
  svg.setAttribute("class", "map");
  document.body.append(tooltip);
  const names = spec.datasets.shapes.map((shape) => shape.name);
  return {
    addMap: (parent) => new Picture(parent.appendChild(svg.cloneNode(true)), names),
    colorScale: (definition) => colorScale(drawn.view, definition),
    unpack: (base64) => unpack(base64, names.length),
  };
}
