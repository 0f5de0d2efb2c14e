"use strict";
const byId = (id) => document.getElementById(id);
const original = (reference) => byId(reference.hash.slice(1));
const remembering = (work, known = new Map()) => (key) => known.get(key) ?? known.set(key, work(key)).get(key);

// Rendered Markdown carries only the marks that rendering took out, so that its text is in the file once.
const sourceOf = remembering((element) => {
  if (!element.dataset.source) return element.textContent;
  const shown = Array.from(element.textContent);
  const parts = JSON.parse(element.dataset.source);
  return parts.map((part) => (typeof part === "string" ? part : shown.slice(...part).join(""))).join("");
});

// Puts each text that a section refers to in its place. Closed sections wait until they are opened.
function fill(section) {
  for (const reference of section.querySelectorAll(":scope > :is(pre, .prose) .same")) {
    const text = original(reference);
    const copy = text.dataset.source && reference.closest(".prose") ? text.cloneNode(true) : null;
    copy?.removeAttribute("id");
    reference.replaceWith(copy ?? sourceOf(text));
  }
  for (const rendered of section.querySelectorAll(":scope > .prose > .md:last-child")) {
    rendered.after(Object.assign(document.createElement("span"), { className: "source", textContent: sourceOf(rendered) }));
  }
}

function textOf(node) {
  if (node.nodeType === Node.TEXT_NODE) return [node];
  if (node.className === "same") return [original(node)];
  if (node.className === "source") return [];
  return node.id.startsWith("t") || node.dataset.source ? [node] : Array.from(node.childNodes).flatMap(textOf);
}

let blocks, hits = [], position = -1, pattern, timer;

function search() {
  timer = null;
  const words = byId("search").value.split(/\s+/).filter(Boolean);
  pattern = new RegExp(words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+"), "gi");
  blocks ??= Array.from(document.querySelectorAll(":is(body, details) > :is(pre, .prose, summary, p.warn), body > ul > li"))
    .map((block) => [block, textOf(block)]);
  const has = (text) => text.search(pattern) >= 0;
  const holds = remembering((node) => has(node.textContent) || Boolean(node.dataset?.source && has(sourceOf(node))));
  hits = words.length ? blocks.filter(([, nodes]) => nodes.some(holds)).map(([block]) => block) : [];
  position = -1;
  CSS.highlights?.clear();
  byId("count").value = words.length ? "Not found" : "";
  move(1);
}

function move(step) {
  if (!hits.length) return;
  position = (position + step + hits.length) % hits.length;
  const block = hits[position];
  for (let section = block.closest("details"); section; section = section.parentElement.closest("details")) {
    section.open = true;
    fill(section);
  }
  const ranges = [];
  for (const texts = document.createTreeWalker(block, NodeFilter.SHOW_TEXT); texts.nextNode(); ) {
    for (const found of texts.currentNode.data.matchAll(pattern)) {
      const range = new Range();
      range.setStart(texts.currentNode, found.index);
      range.setEnd(texts.currentNode, found.index + found[0].length);
      if (ranges.push(range) > 1000) break;
    }
  }
  CSS.highlights?.set("found", new Highlight(...ranges));
  const first = ranges.find((range) => range.getClientRects().length) ?? block;
  scrollBy(0, first.getBoundingClientRect().top - innerHeight / 3);
  byId("count").value = `${position + 1} of ${hits.length}`;
}

byId("search").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(search, 150);
});
byId("search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  clearTimeout(timer);
  timer ? search() : move(event.shiftKey ? -1 : 1);
});
byId("raw").addEventListener("change", (event) => document.body.classList.toggle("raw", event.target.checked));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});
addEventListener("toggle", (event) => fill(event.target), true);
[document.body, ...document.querySelectorAll("details[open]")].forEach(fill);
document.querySelector("nav").hidden = false;
