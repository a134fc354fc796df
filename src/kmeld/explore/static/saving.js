// Downloads, and the command that reproduces what is on screen.

import { director } from "./director.js";
import { element } from "./mapgrid.js";
import { busy, find, setText, showError } from "./page.js";
import { ask } from "./server.js";

const buttons = find("#downloads").querySelectorAll("button");

async function download(file) {
  director.stop();
  const stem = director.study.name.replace(/\.[^.]*(\.gz)?$/, "");
  const blob = await busy("Preparing the file", ask("download", { ...director.context, file }));
  const link = Object.assign(element("a", ""), {
    href: URL.createObjectURL(blob),
    download: `${stem}-${file}`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

for (const each of buttons)
  each.addEventListener("click", () => download(each.dataset.file).catch(showError));

director.on.draw.push(({ command, status, view }) => {
  for (const each of buttons) each.disabled = status.cost === null;
  find("#copy").disabled = find("#command").hidden = !command;
  setText(find("#copy"), "Copy command");
  setText(find("#command"), command ?? "");
  const early =
    "It stops at these centres, then gives each row its nearest one, and numbers the clusters by size.";
  const none = view.improved
    ? "No command repeats a run that was improved. Download its model instead."
    : "";
  setText(
    find("#command-note"),
    command ? (status.isLast ? "It gives these same clusters in a terminal." : early) : none,
  );
});

find("#copy").addEventListener("click", () =>
  navigator.clipboard
    .writeText(director.shown.command)
    .then(() => setText(find("#copy"), "Copied"), showError),
);
