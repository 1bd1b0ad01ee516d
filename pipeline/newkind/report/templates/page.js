const { clustering, members } = JSON.parse(document.getElementById("data").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
let unsaved = false;

document.getElementById("filter")?.addEventListener("input", ({ target }) => {
  for (const row of all("#class-rows tr")) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
  }
});

for (const member of all(".member")) {
  member.addEventListener("click", () => {
    member.setAttribute("aria-pressed", member.getAttribute("aria-pressed") === "false");
    unsaved = true;
  });
}

// Offer the names in use, so that a merge needs no retyping.
function offerNames() {
  const typed = all(".name").map((input) => input.value.trim());
  const learnt = all("#class-rows tr").map((row) => row.cells[0].textContent);
  const names = [...new Set([...typed, ...learnt])].filter(Boolean);
  document.getElementById("names").replaceChildren(...names.map((name) => new Option(name)));
}

for (const input of all(".cluster input")) {
  input.addEventListener("focus", offerNames);
  input.addEventListener("input", () => (unsaved = true));
}

// A leading apostrophe keeps a spreadsheet from running the cell; newkind removes it again.
const cell = (value) => `"${String(value).replace(/^('*[=+\-@\t\r])/, "'$1").replaceAll('"', '""')}"`;

document.getElementById("save")?.addEventListener("click", () => {
  const rows = [["cluster", "name", "action", "path", "id", "clustering"]];
  all(".cluster").forEach((cluster, number) => {
    const dismissed = cluster.querySelector(".dismiss").checked;
    const name = dismissed ? "" : cluster.querySelector(".name").value.trim();
    const dropped = new Set(all('[aria-pressed="true"]', cluster).map((member) => member.dataset.id));
    for (const [id, path] of members[number]) {
      const action = dropped.has(id) ? "drop" : dismissed ? "dismiss" : "";
      rows.push([number, name, action, path, id, clustering]);
    }
  });
  const text = "\ufeff" + rows.map((row) => row.map(cell).join(",") + "\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = "names.csv";
  link.click();
  unsaved = false;
});

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
