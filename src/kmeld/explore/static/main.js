// Which data is open. The address holds it, so reloading and the browser's Back button work.

import "./chart.js";
import "./stage.js";
import "./controls.js";
import "./settings.js";
import "./inspector.js";
import "./saving.js";
import { director } from "./director.js";
import { element } from "./mapgrid.js";
import { busy, button, clearError, find, showError } from "./page.js";
import { Channel, request } from "./server.js";

const { given, demos, largestUpload } = await request("hello");
const openings = new Channel();
let lastFile = null;

function welcome() {
  director.stop();
  find("#workspace").hidden = true;
  find("#welcome").hidden = false;
  find("#return").hidden = !director.shown;
  if (!director.shown) return;
  Object.assign(find("#return a"), {
    href: `#${director.shown.view.source}`,
    textContent: `← Back to ${director.study.name}`,
  });
}

function route() {
  const source = location.hash.slice(1) || given?.source;
  if (!source || source === "open") return welcome();
  find("#welcome").hidden = true;
  find("#workspace").hidden = source !== director.shown?.view.source;
  if (find("#workspace").hidden) director.open(source);
}

async function open(words, path, query, body) {
  clearError();
  const sent = openings.send((signal) =>
    request(`${path}?${new URLSearchParams(query)}`, { method: "POST", body, signal }),
  );
  try {
    location.hash = (await busy(words, sent)).source;
    // What was said about one file would misread the next.
    find("#reading").reset();
  } catch (error) {
    showError(error);
    if (body) find("#reading").parentNode.open = true;
  }
}

function upload(file) {
  if (!file) return;
  if (file.size > largestUpload) {
    return showError(
      new Error(
        `${file.name} is over the ${largestUpload / 1e6} MB limit on uploads. Run "kmeld explore FILE" instead.`,
      ),
    );
  }
  lastFile = file;
  Object.assign(find("#reread"), { hidden: false, textContent: `Read ${file.name} again` });
  const query = { ...Object.fromEntries(new FormData(find("#reading"))), name: file.name };
  // A folder, or a file that has changed since it was chosen, fails here and not as a lost server.
  file.arrayBuffer().then(
    (bytes) => open(`Reading ${file.name}`, "upload", query, bytes),
    () =>
      showError(
        new Error(
          `Cannot read ${file.name}. Choose it again; for a folder, run "kmeld explore FOLDER".`,
        ),
      ),
  );
}

for (const { name, title, about } of demos) {
  const card = button(
    "card",
    () => open(`Opening ${title}`, "demo", { name }),
    element("b", "", title),
    element("span", "caption", about),
  );
  find("#demos").append(card);
}
find("#file").addEventListener("change", ({ target }) => {
  upload(target.files[0]);
  target.value = "";
});
find("#reading").addEventListener("submit", (event) => {
  event.preventDefault();
  upload(lastFile);
});
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    find("#drop").classList.toggle("over", name === "dragover");
    if (name === "drop") upload(event.dataTransfer.files[0]);
  });
}

director.on.failure.push((shown) => shown || welcome());
addEventListener("hashchange", route);
route();
