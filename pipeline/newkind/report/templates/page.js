document.getElementById("filter")?.addEventListener("input", ({ target }) => {
  for (const row of document.querySelectorAll("#class-rows tr")) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
  }
});
