// Search, names and colours for the plot of explorer.py. Users' text is only ever set as text.
"use strict";

const NAMES_SHOWN = 24;
const ALL_NAMED_UP_TO = 60;
const MATCHES_LISTED = 8;

const data = JSON.parse(document.getElementById("graph-data").textContent);
const box = document.getElementById("search");
const found = document.getElementById("found");

// Without letter case and accents.
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();
const clipped = (text) => ([...text].length > 26 ? [...text].slice(0, 25).join("") + "…" : text);

Bokeh.embed.embed_item(data.item).then(() => {
  const model = (name) => Bokeh.documents[0].get_model_by_name(name);
  const [plot, nodes, texts, lit] = ["plot", "nodes", "texts", "lit"].map(model);
  const { x, y, name, size } = nodes.data;
  const [across, up] = [plot.x_range, plot.y_range];
  const whole = { across: [across.start, across.end], up: [up.start, up.end] };
  const ids = data.titles[0] === "id" ? nodes.data.fact0 : name;
  const keys = name.map((own, node) => [folded(own), folded(ids[node])]);
  let chosen = [];

  // The chosen nodes and then the best connected in view, as far as their names do not overlap.
  function showNames() {
    const scale = plot.inner_width / (across.end - across.start);
    const isInView = (n) => x[n] > across.start && x[n] < across.end && y[n] > up.start && y[n] < up.end;
    const inView = [...new Set([...chosen, ...data.by_degree])].filter(isInView);
    const limit = inView.length <= ALL_NAMED_UP_TO ? ALL_NAMED_UP_TO : NAMES_SHOWN;
    const half = (n) => 3.6 * clipped(name[n]).length + 2;
    const overlap = (a, b) =>
      Math.abs(x[a] - x[b]) * scale < half(a) + half(b) && Math.abs(y[a] - y[b]) * scale < 20;
    const named = [];
    for (const node of inView) {
      if (named.length < limit && !named.some((other) => overlap(node, other))) named.push(node);
    }
    texts.data = {
      x: named.map((n) => x[n]),
      y: named.map((n) => y[n]),
      text: named.map((n) => clipped(name[n])),
      lift: named.map((n) => -size[n] / 2 - 1),
    };
  }

  function highlight(matches, pairs) {
    chosen = [...new Set([...matches, ...pairs.flat()])];
    nodes.selected.indices = chosen;
    const ends = (end, axis) => pairs.map((pair) => axis[pair[end]]);
    lit.data = { x0: ends(0, x), y0: ends(0, y), x1: ends(1, x), y1: ends(1, y) };
    showNames();
  }

  function goTo(node) {
    for (const [range, [start, end], middle] of [[across, whole.across, x[node]], [up, whole.up, y[node]]]) {
      const half = (end - start) / (name.length > ALL_NAMED_UP_TO ? 5 : 2);
      range.setv({ start: middle - half, end: middle + half });
    }
    highlight([node], data.pairs.filter((pair) => pair.includes(node)));
    const facts = data.titles.map((title, i) => [title, nodes.data[`fact${i}`][node]]);
    const known = facts.filter(([, value]) => value !== "").map((fact) => fact.join(": "));
    found.replaceChildren([name[node], ...known].join(" · "));
  }

  function button(node) {
    const element = document.createElement("button");
    element.textContent = clipped(name[node]);
    element.addEventListener("click", () => goTo(node));
    return element;
  }

  function search() {
    const wanted = folded(box.value);
    const matches = wanted ? data.by_degree.filter((n) => keys[n].some((key) => key.includes(wanted))) : [];
    const exact = matches.filter((n) => keys[n].includes(wanted));
    if (exact.length === 1 || matches.length === 1) return goTo(exact[0] ?? matches[0]);
    across.setv({ start: whole.across[0], end: whole.across[1] });
    up.setv({ start: whole.up[0], end: whole.up[1] });
    highlight(matches, []);
    const listed = [...new Set([...exact, ...matches])].slice(0, MATCHES_LISTED);
    if (matches.length) found.replaceChildren(`${matches.length} matches: `, ...listed.map(button));
    else if (!wanted) found.replaceChildren();
    else found.replaceChildren(data.is_sample ? "No such node in this sample." : "No such node.");
  }

  box.addEventListener("input", search);
  document.getElementById("colouring")?.addEventListener("change", ({ target }) => {
    nodes.data = { ...nodes.data, colour: data.colours[target.selectedIndex] };
    document.querySelectorAll(".key").forEach((key, i) => (key.hidden = i !== target.selectedIndex));
  });
  for (const changing of [across.properties.start, up.properties.start, plot.properties.inner_width]) {
    changing.change.connect(showNames);
  }
  showNames();
  box.disabled = false;
});
