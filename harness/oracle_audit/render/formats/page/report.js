// Users' text enters the page only through `element`, as text nodes.
(() => {
  const PAGE_SIZE = 100;
  const FRAMES_TO_WAIT = 300;

  const byId = (id) => document.getElementById(id);
  const report = JSON.parse(byId("stryker-data").textContent);
  const problems = JSON.parse(byId("problems-data").textContent);
  const viewer = document.querySelector("mutation-test-report-app");

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function show(view) {
    for (const button of document.querySelectorAll("nav button")) {
      button.ariaPressed = button.dataset.view === view;
      byId(button.dataset.view).hidden = button.dataset.view !== view;
    }
  }

  // The viewer's addresses leave out the folders that all files share.
  const sharedFolders = Object.keys(report.files)
    .map((path) => path.split("/").slice(0, -1))
    .reduce((shared, folders) => {
      const differing = (shared ?? []).findIndex((name, index) => name !== folders[index]);
      return differing < 0 ? (shared ?? folders) : shared.slice(0, differing);
    }, null);

  function link(path, line, id) {
    const made = element("a", `${path}:${line}`);
    made.href = `#mutant/${path.split("/").slice(sharedFolders.length).map(encodeURIComponent).join("/")}`;
    made.addEventListener("click", () => {
      history.replaceState({ view: made.closest("section").id }, "");
      show("source");
      requestAnimationFrame(() => select(id, FRAMES_TO_WAIT));
    });
    return made;
  }

  // The viewer has no address for a mutant, so this clicks its marker once the file is drawn.
  function select(id, frames) {
    const view = viewer.shadowRoot?.querySelector("mte-mutant-view");
    const file = view?.shadowRoot?.querySelector("mte-file");
    const mutant = file?.model?.mutants.find((one) => one.id === id);
    if (mutant && !file.selectedMutantStates.includes(mutant.status)) {
      file.shadowRoot.querySelector("mte-state-filter")?.shadowRoot?.querySelector(`input[value="${mutant.status}"]`)?.click();
    }
    const marker = mutant && file.shadowRoot.querySelector(`svg[data-mutant-id="${CSS.escape(id)}"]`);
    if (marker) {
      if (file.selectedMutant !== mutant) marker.dispatchEvent(new MouseEvent("click", { bubbles: true }));
      marker.scrollIntoView({ block: "center" });
    } else if (frames) {
      requestAnimationFrame(() => select(id, frames - 1));
    }
  }

  function card({ id, path, line, kind, change, facts }) {
    const tags = { "-": "del", "+": "ins" };
    return element(
      "article",
      element("p", link(path, line, id), element("strong", kind), element("code", id)),
      element("pre", ...change.split("\n").map((text) => element(tags[text[0]] ?? "div", text))),
      element("dl", ...facts.flatMap(([label, text]) => [element("dt", label), element("dd", text)])),
    );
  }

  function listProblems(limit) {
    const words = byId("search").value.toLowerCase();
    const kind = byId("kind").value;
    const found = problems.filter(
      (one) => (!kind || one.kind === kind) && `${one.path}:${one.line} ${one.id} ${one.change}`.toLowerCase().includes(words),
    );
    byId("found").textContent = `${found.length.toLocaleString("en")} found, surest first`;
    byId("list").replaceChildren(...found.slice(0, limit).map(card));
    byId("more").hidden = found.length <= limit;
  }

  function listKills() {
    const tests = new Map();
    for (const [path, file] of Object.entries(report.testFiles)) {
      for (const { id, name } of file.tests) tests.set(id, { name: name === path ? path : `${path}::${name}`, kills: [] });
    }
    for (const [path, file] of Object.entries(report.files)) {
      for (const { id, location, killedBy } of file.mutants) {
        for (const test of killedBy) tests.get(test).kills.push([path, location.start.line, id]);
      }
    }
    const killing = [...tests.values()].filter(({ kills }) => kills.length);
    for (const { name, kills } of killing.sort((one, other) => other.kills.length - one.kills.length)) {
      const row = element("details", element("summary", `${kills.length.toLocaleString("en")} by `, element("code", name)));
      const fill = () => {
        const list = row.appendChild(element("ul"));
        for (const kill of kills) list.append(element("li", link(...kill), " ", element("code", kill[2])));
      };
      row.addEventListener("toggle", fill, { once: true });
      byId("kills").append(row);
    }
  }

  viewer.addEventListener("theme-changed", ({ detail }) => {
    document.documentElement.style.colorScheme = detail.theme;
    document.body.style.backgroundColor = detail.themeBackgroundColor;
  });
  viewer.report = report;
  addEventListener("popstate", ({ state }) => state && show(state.view));
  for (const button of document.querySelectorAll("nav button")) {
    button.addEventListener("click", () => show(button.dataset.view));
  }
  byId("kind").append(...[...new Set(problems.map(({ kind }) => kind))].map((kind) => element("option", kind)));
  for (const id of ["search", "kind"]) byId(id).addEventListener("input", () => listProblems(PAGE_SIZE));
  byId("more").addEventListener("click", () => listProblems(byId("list").childElementCount + PAGE_SIZE));
  listProblems(PAGE_SIZE);
  listKills();
  show(problems.length && !location.hash.includes("/") ? "gaps" : "source");
})();
