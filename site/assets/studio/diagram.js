// Lets the visitor select, add, join and remove the nodes and edges of the Studio's diagram, with a
// pointer or the keyboard. It only reports each change: the Python core makes it, and draws the result.

/** @import { DiagramChange, DraftEdge, DraftNode, DraftReport, JsonPath } from "../../../wasm/types/bridge.js" */

import { element, requireElement } from "../dom.js";

/**
 * A node or an edge, with the SVG element that stands for it. `key` stays the same across redraws.
 * @typedef {{ key: string, label: string, shape: SVGElement, node?: DraftNode, edge?: DraftEdge }} Item
 */

/** @type {Record<string, number>} */
const MOVES = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

/** @param {string} id */
const tool = (id) => requireElement(`#${id}`, HTMLButtonElement);
const typeMenu = requireElement("#node-type", HTMLSelectElement);
const nameBox = requireElement("#node-name", HTMLInputElement);
const message = requireElement("#diagram-message", HTMLElement);

/**
 * Return the diagram's items: each node, followed by the edges that leave it.
 * @param {Element} svg
 * @param {DraftReport} report
 * @returns {Item[]}
 */
function findItems(svg, { nodes, edges }) {
  const lines = [...svg.querySelectorAll(".cx-edge")];
  const edgeItems = edges.flatMap((edge, index) => {
    // A line is too thin to hit, so a wide, transparent copy of it takes the clicks.
    const shape = lines[index]?.cloneNode();
    if (!(shape instanceof SVGElement)) return [];
    shape.setAttribute("class", "cx-edge-handle");
    lines[index]?.before(shape);
    const label = `Edge from ${edge.source} to ${edge.target}`;
    return { key: JSON.stringify(edge), label, shape, edge };
  });
  return [...svg.querySelectorAll("[data-node]")].flatMap((shape) => {
    const node = nodes.find(({ id }) => id === shape.getAttribute("data-node"));
    if (!node || !(shape instanceof SVGElement)) return [];
    const leaving = edgeItems.filter(({ edge }) => edge.source === node.id);
    return [{ key: node.id, label: node.id, shape, node }, ...leaving];
  });
}

/** The selection on the diagram, and the tools that act on it. */
export class DiagramEditor {
  /** @type {Item[]} */
  #items = [];
  /** @type {string | null} */
  #selectedKey = null;
  /**
   * The node that a new edge will leave, while its target is being chosen.
   * @type {string | null}
   */
  #joinSource = null;
  #edit;
  #showFields;

  /**
   * @param {(change: DiagramChange) => Promise<string | null>} edit Makes a change, draws the diagram
   *   again, and returns the id of any new node.
   * @param {(path: JsonPath) => unknown} showFields Shows a part of the draft in the form.
   */
  constructor(edit, showFields) {
    this.#edit = edit;
    this.#showFields = showFields;
    tool("add-node").addEventListener("click", () => this.#add());
    tool("join").addEventListener("click", () => this.#toggleJoin());
    tool("remove").addEventListener("click", () => this.#remove());
    tool("show-fields").addEventListener("click", () => this.#openSelected());
    nameBox.addEventListener("keydown", ({ key }) => key === "Enter" && this.#add());
  }

  get #selected() {
    return this.#items.find(({ key }) => key === this.#selectedKey);
  }

  /**
   * Make a newly drawn diagram editable. The selection is kept if it still exists.
   * @param {SVGElement | null} svg
   * @param {DraftReport} report
   */
  attach(svg, report) {
    const types = report.node_types;
    if (String(types) !== String([...typeMenu.options].map(({ value }) => value))) {
      typeMenu.replaceChildren(...types.map((type) => element("option", {}, type)));
    }
    typeMenu.hidden = types.length < 2;
    tool("add-node").disabled = types.length === 0;
    tool("add-node").textContent = types.length === 1 ? `Add ${types[0]}` : "Add";
    this.#items = svg ? findItems(svg, report) : [];
    for (const item of this.#items) {
      item.shape.setAttribute("role", "button");
      if (item.edge) item.shape.setAttribute("aria-label", item.label); // A node has its own text.
      item.shape.addEventListener("click", () => {
        this.select(item.key);
        this.#finishJoin();
      });
      item.shape.addEventListener("focus", () => this.#markSelected(item.key));
    }
    svg?.setAttribute("role", "group");
    svg?.setAttribute("aria-describedby", "diagram-keys");
    svg?.addEventListener("keydown", (event) => this.#handleKey(event));
    svg?.addEventListener("click", ({ target }) => target === svg && this.reset());
    this.#markSelected(this.#selectedKey);
  }

  /**
   * Select a node by its id, and focus it. Without one, focus the selection or the first node.
   * @param {string | null} key
   */
  select(key = this.#selectedKey) {
    this.#markSelected(key);
    ((this.#selected ?? this.#items[0])?.shape ?? tool("add-node")).focus();
  }

  /** Select nothing, and stop joining. */
  reset() {
    this.#joinSource = null;
    message.textContent = "";
    this.#markSelected(null);
  }

  /** @param {string | null} key */
  #markSelected(key) {
    this.#selectedKey = key;
    const selected = this.#selected;
    for (const item of this.#items) {
      item.shape.setAttribute("aria-pressed", String(item === selected));
      item.shape.classList.toggle("cx-join-source", item.key === this.#joinSource);
      // The whole diagram is one stop for the Tab key. The arrow keys move inside it.
      item.shape.tabIndex = item === (selected ?? this.#items[0]) ? 0 : -1;
    }
    tool("join").disabled = !selected?.node && !this.#joinSource;
    tool("join").setAttribute("aria-pressed", String(this.#joinSource !== null));
    tool("remove").disabled = tool("show-fields").disabled = !selected;
    nameBox.placeholder = selected?.node ? `Name (after ${selected.label})` : "Name";
  }

  /** @param {KeyboardEvent} event */
  #handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = event;
    if (MOVES[key]) this.#move(MOVES[key]);
    else if (key === "Enter" || key === " ") this.#finishJoin() || this.#openSelected();
    else if (key === "Delete" || key === "Backspace") this.#remove();
    else if (key === "Escape") this.reset();
    else if (key.toLowerCase() === "j") this.#toggleJoin();
    else if (key.toLowerCase() === "a") nameBox.focus();
    else return;
    event.preventDefault();
  }

  /** @param {number} distance */
  #move(distance) {
    const choices = this.#items.filter(({ node }) => node || !this.#joinSource);
    const position = choices.findIndex(({ key }) => key === this.#selectedKey);
    this.select(choices.at((position + distance) % choices.length)?.key);
  }

  #openSelected() {
    const part = this.#selected?.node ?? this.#selected?.edge;
    if (part) this.#showFields(part.path);
  }

  #toggleJoin() {
    this.#joinSource = this.#joinSource ? null : (this.#selected?.node?.id ?? null);
    message.textContent =
      this.#joinSource && `Choose the node that ${this.#joinSource} leads to. Escape cancels.`;
    this.select();
  }

  /** Add the edge that is being made to the selected node, and return whether there was one. */
  #finishJoin() {
    const [source, target] = [this.#joinSource, this.#selected?.node?.id];
    if (!source || !target) return false;
    this.#apply({ action: "add-edge", source, target }, `Joined ${source} to ${target}.`);
    return true;
  }

  async #add() {
    const [type, name] = [typeMenu.value, nameBox.value.trim()];
    const after = this.#selected?.node?.id ?? null;
    const done = `Added ${name || `a new ${type}`}${after ? ` after ${after}` : ""}.`;
    if (await this.#apply({ action: "add-node", type, name, after }, done)) nameBox.value = "";
  }

  #remove() {
    const { node, edge } = this.#selected ?? {};
    if (node) this.#apply({ action: "remove-node", id: node.id }, `Removed ${node.id}.`);
    if (edge) {
      this.#selectedKey = edge.source;
      const done = `Removed the edge from ${edge.source} to ${edge.target}.`;
      this.#apply({ action: "remove-edge", ...edge }, done);
    }
  }

  /**
   * Have a change made, say what came of it, and return whether it was made.
   * @param {DiagramChange} change
   * @param {string} done What to say if it is made.
   */
  async #apply(change, done) {
    this.#joinSource = null;
    try {
      this.select((await this.#edit(change)) ?? this.#selectedKey);
      message.textContent = done;
      return true;
    } catch (error) {
      this.#markSelected(this.#selectedKey);
      message.textContent = error instanceof Error ? error.message : String(error);
      return false;
    }
  }
}
