// <kmeld-chart> draws a Vega-Lite spec as wide as itself. The spec is the JSON inside the
// element, or is passed to show(). Needs the global vegaEmbed. With renderer="canvas" it
// redraws many marks faster.

const FACET_MARGIN = 24;

// Single views stretch. Wrapped facets keep their panels, and take as many columns as fit.
function fitted(spec, width) {
  if (spec.mark || spec.layer) {
    return { ...spec, width, autosize: { type: "fit-x", contains: "padding" } };
  }
  if (spec.facet && spec.columns && typeof spec.spec.width === "number") {
    const fit = Math.max(1, Math.floor(width / (spec.spec.width + FACET_MARGIN)));
    return { ...spec, columns: fit };
  }
  return spec;
}

export class Chart extends HTMLElement {
  #spec = null;
  #width = 0;
  #canvas = document.createElement("div");
  #drawn = Promise.resolve(null);
  #observer = new ResizeObserver(() => {
    if (this.#spec && this.clientWidth && this.clientWidth !== this.#width) this.#draw();
  });

  connectedCallback() {
    const json = this.querySelector("script");
    this.append(this.#canvas);
    if (json) this.show(JSON.parse(json.textContent));
    this.#observer.observe(this);
  }

  disconnectedCallback() {
    this.#observer.disconnect();
  }

  /** A promise of the Vega view. A change of width replaces the view. */
  get view() {
    return this.#drawn.then((result) => result?.view);
  }

  show(spec) {
    this.#spec = spec;
    return this.#draw();
  }

  /** Replace tables, given as {name: rows}, or some of their columns, as {name: {column: values}}. */
  async update(tables, columns = {}) {
    const changed = { ...tables };
    for (const [name, given] of Object.entries(columns)) {
      const entries = Object.entries(given);
      changed[name] = this.#spec.datasets[name].map((old, at) => {
        const row = { ...old };
        for (const [column, values] of entries) row[column] = values[at];
        return row;
      });
    }
    this.#spec = { ...this.#spec, datasets: { ...this.#spec.datasets, ...changed } };
    const view = await this.view;
    // Vega writes on the rows that it is given.
    for (const [name, rows] of Object.entries(changed)) view.data(name, rows.map((row) => ({ ...row })));
    await view.runAsync();
  }

  #draw() {
    this.#width = this.clientWidth;
    const redraw = async (previous) => {
      previous?.finalize();
      const spec = structuredClone(fitted(this.#spec, this.#width || this.#spec.width));
      const renderer = this.getAttribute("renderer") ?? "svg";
      const result = await vegaEmbed(this.#canvas, spec, { actions: false, renderer });
      this.toggleAttribute("drawn", true);
      return result;
    };
    this.#drawn = this.#drawn.then(redraw, () => redraw(null));
    return this.view;
  }
}

customElements.define("kmeld-chart", Chart);
