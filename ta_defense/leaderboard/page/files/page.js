// The address holds the whole state: data, model, test, row, sort and q. Each control only changes
// the address, and `show` derives the page from it. No figure is computed here.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const views = all(".view");
const CHOICES = ["data", "model", "test"];

const stateNow = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const addressOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
const choicesOf = (view) => Object.fromEntries(CHOICES.map((key) => [key, view.dataset[key]]));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The views come in order of preference, so a choice that is missing takes the first that is left.
function viewFor(state) {
  let left = views;
  for (const key of CHOICES) {
    const chosen = left.find((view) => view.dataset[key] === state[key]) ?? left[0];
    left = left.filter((view) => view.dataset[key] === chosen.dataset[key]);
  }
  return left[0];
}

function showChoices(view) {
  const hadFocus = document.activeElement.closest(".chips");
  let left = views;
  for (const key of CHOICES) {
    const options = new Map(left.map((each) => [each.dataset[key], each.dataset[`${key}Title`]]));
    const chips = byId(key);
    chips.replaceChildren(...[...options].map(([value, title]) => element("a", {
      href: addressOf(choicesOf(viewFor({ ...choicesOf(view), test: "", [key]: value }))),
      ariaCurrent: value === view.dataset[key] ? "true" : null,
    }, title)));
    chips.parentElement.hidden = key === "test" && options.size === 1;
    const current = chips.querySelector("[aria-current]");
    chips.scrollLeft = current.offsetLeft - (chips.clientWidth - current.offsetWidth) / 2;
    if (chips === hadFocus) current.focus({ preventScroll: true });
    left = left.filter((each) => each.dataset[key] === view.dataset[key]);
  }
}

function showRows(view, state) {
  for (const body of all(".ranking > tbody", view)) {
    const isOpen = body.dataset.row === state.row;
    body.querySelector(".more").hidden = !isOpen;
    Object.assign(body.querySelector(".open"), {
      href: addressOf({ ...state, row: isOpen ? "" : body.dataset.row }),
      ariaExpanded: String(isOpen),
    });
  }
  highlight(view, state.row);
}

function highlight(view, row) {
  for (const part of all("[data-row]", view)) part.classList.toggle("chosen", part.dataset.row === row);
}

// `sort` is a column's key, with "-" before it for the highest first. A third click undoes it.
function showOrder(table, state) {
  let sortedBy;
  for (const link of all("[data-sort]", table)) {
    const key = link.dataset.sort;
    const orders = "lowFirst" in link.dataset ? [key, `-${key}`] : [`-${key}`, key];
    const heading = link.closest("th");
    link.href = addressOf({ ...state, sort: orders[orders.indexOf(state.sort) + 1] });
    heading.ariaSort = { [key]: "ascending", [`-${key}`]: "descending" }[state.sort] ?? null;
    if (heading.ariaSort) sortedBy = heading;
  }
  const sign = sortedBy?.ariaSort === "descending" ? -1 : 1;
  const value = (body) => parseFloat(sortedBy && body.rows[0].cells[sortedBy.cellIndex].dataset.value);
  const sorted = [...table.tBodies].sort((a, b) =>
    // What was not run comes last either way.
    isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)) || a.dataset.order - b.dataset.order);
  if (sorted.some((body, place) => body !== table.tBodies[place])) table.append(...sorted);
}

// A table that fits needs no scrolling box, so its headings can stick to the screen's own top.
function fitTables() {
  for (const box of all(".view:not([hidden]) .matrix")) {
    const table = box.querySelector("table");
    box.classList.toggle("fits", table.offsetWidth <= box.offsetWidth);
    box.style.setProperty("--headings", `${table.tHead.offsetHeight}px`);
  }
}

// Case and punctuation do not count, so "sst-2" finds sst2. A short word must begin a name.
const wordsOf = (text) => text.toLowerCase().split(/\s+/).map((word) => word.replace(/\p{P}|\p{S}/gu, "")).filter(Boolean);
const namesOf = (part) => wordsOf(`${part.dataset.names} ${part.dataset.names.replace(/\p{P}|\p{S}/gu, " ")}`);
const isAmong = (word, names) => names.some((name) => word.length > 2 ? name.includes(word) : name.startsWith(word));

function showSearch(query) {
  const groups = views.flatMap((view) => {
    const wanted = wordsOf(query).filter((word) => !isAmong(word, namesOf(view)));
    const found = all(".ranking > tbody", view)
      .filter((body) => wanted.every((word) => isAmong(word, namesOf(body))))
      .sort((a, b) => a.dataset.order - b.dataset.order)
      .map((body) => element("a", { href: addressOf({ ...choicesOf(view), row: body.dataset.row }) },
        element("span", { className: "rank" }, body.querySelector(".rank").textContent),
        element("span", { className: "name" }, body.querySelector(".open").textContent),
        element("span", {}, body.querySelector(".score b")?.textContent ?? "")));
    const title = element("a", { href: addressOf(choicesOf(view)) }, view.querySelector("h2").textContent);
    return found.length ? [element("li", {}, element("h3", {}, title), element("p", {}, `${view.dataset.testTitle}. Rank and score:`), ...found)] : [];
  });
  byId("found").replaceChildren(...groups);
  byId("hint").hidden = groups.length > 0;
  const count = ["No comparison has", "1 comparison has"][groups.length] ?? `${groups.length} comparisons have`;
  byId("count").textContent = `${count} a row that matches “${query}”`;
}

function show() {
  const asked = stateNow();
  const view = viewFor(asked);
  const query = (asked.q ?? "").trim();
  const state = { ...choicesOf(view), row: asked.row, sort: asked.sort };
  byId("search").value = asked.q ?? "";
  byId("results").hidden = !query;
  byId("choices").hidden = Boolean(query);
  byId("stale").hidden = CHOICES.every((key) => !asked[key] || asked[key] === state[key]);
  for (const each of views) each.hidden = each !== view || Boolean(query);
  document.title = `${view.querySelector("h2").textContent} · Robustness leaderboard`;
  if (query) return showSearch(query);
  showChoices(view);
  showRows(view, state);
  for (const table of all("table.sortable", view)) showOrder(table, state);
  fitTables();
}

function follow(earlier) {
  show();
  const open = document.querySelector(".view:not([hidden]) .more:not([hidden])");
  if (open && earlier.row !== stateNow().row) open.parentElement.scrollIntoView({ block: "nearest" });
}

async function copy(button) {
  const command = button.closest(".command").querySelector("code");
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Press Ctrl+C"; // A page that is served without HTTPS has no clipboard.
  }
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
}

// One search is one step of the history, however many keys it took.
byId("search").addEventListener("input", (event) => {
  const state = stateNow();
  history[state.q ? "replaceState" : "pushState"](null, "", addressOf({ ...state, q: event.target.value }));
  show();
});
for (const button of all(".command button")) button.addEventListener("click", () => copy(button));
for (const entry of all(".legend li")) {
  const view = entry.closest(".view");
  for (const type of ["pointerenter", "focus"]) entry.addEventListener(type, () => highlight(view, entry.dataset.row));
  for (const type of ["pointerleave", "blur"]) entry.addEventListener(type, () => highlight(view, stateNow().row));
}
addEventListener("hashchange", (event) => {
  follow({ row: new URLSearchParams(new URL(event.oldURL).hash.slice(1)).get("row") });
});
addEventListener("resize", fitTables);
follow({});
