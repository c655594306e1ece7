// A form for any JSON value, guided by its JSON Schema. It reports edits, and keeps no state.

import { button, element } from "./dom.js";

const LONG_TEXT = new Set(["description", "purpose", "note"]);

/** `edit(path, change, reshapes)`: a change with no value removes what is at the path. */
export function drawForm(document, schema, edit, opened) {
  /** The schema that applies to `value`, through references and unions. */
  function resolve(node = {}, value = undefined) {
    if (node.$ref) return resolve(schema.$defs[node.$ref.split("/").at(-1)], value);
    const tagged = node.discriminator?.mapping[value?.[node.discriminator.propertyName]];
    const options = (node.anyOf ?? node.oneOf)?.filter((option) => option.type !== "null");
    return options ? resolve(tagged ? { $ref: tagged } : options[0], value) : node;
  }

  function blank(unresolved) {
    const node = resolve(unresolved);
    if (node.type === "object") {
      return Object.fromEntries(
        (node.required ?? []).map((key) => [key, blank(node.properties[key])]),
      );
    }
    return (
      node.const ??
      node.enum?.[0] ??
      { array: [], boolean: true, integer: 1, number: 1 }[node.type] ??
      ""
    );
  }

  function control(value, node, path) {
    const set = (changed) => edit(path, { value: changed }, false);
    if (typeof value === "boolean") {
      return element("input", {
        type: "checkbox",
        checked: value,
        change: ({ target }) => set(target.checked),
      });
    }
    if (node.enum) {
      const options = [...new Set([value, ...node.enum])].map((option) =>
        element("option", {}, option),
      );
      return element("select", { change: ({ target }) => set(target.value) }, options);
    }
    if (typeof value === "number") {
      return element("input", {
        type: "number",
        step: "any",
        value,
        input: ({ target }) => set(Number(target.value)),
      });
    }
    const input = ({ target }) => set(target.value);
    return LONG_TEXT.has(path.at(-1))
      ? element("textarea", { rows: 3, input }, value ?? "")
      : element("input", { type: "text", value: value ?? "", input });
  }

  function adder(value, node, path) {
    const add = (key, child) => {
      opened.add(JSON.stringify([...path, key]));
      edit([...path, key], { value: blank(child) }, true);
    };
    if (Array.isArray(value))
      return button(`Add to ${path.at(-1)}`, () => add(value.length, node.items));
    const absent = Object.keys(node.properties ?? {}).filter(
      (key) => !(key in value) && key !== "integrity",
    );
    const options = ["Add a field…", ...absent].map((key) => element("option", {}, key));
    const change = ({ target }) => add(target.value, node.properties[target.value]);
    return absent.length > 0 && element("select", { "aria-label": "Add a field", change }, options);
  }

  function members(value, node, path) {
    const rows = Object.entries(value).map(([name, child]) => {
      const key = Array.isArray(value) ? Number(name) : name;
      const at = [...path, key];
      const own = resolve(node.properties?.[key] ?? node.items, child);
      const label =
        key === name ? name : (child?.id ?? child?.alias ?? `${path.at(-1)} ${key + 1}`);
      const remove = button("×", () => edit(at, {}, true), { "aria-label": `Remove ${label}` });
      const isGroup = typeof child === "object" && child !== null;
      const field = isGroup
        ? group(label, child, own, at)
        : element("label", { class: "cx-field" }, label, control(child, own, at));
      return element("div", { class: "cx-row" }, field, !node.required?.includes(key) && remove);
    });
    return [rows, adder(value, node, path)];
  }

  function group(label, value, node, path) {
    const name = JSON.stringify(path);
    const toggle = ({ target }) => (target.open ? opened.add(name) : opened.delete(name));
    const summary = element("summary", {}, label);
    return element(
      "details",
      { class: "cx-file", open: opened.has(name), toggle },
      summary,
      element("div", {}, members(value, node, path)),
    );
  }

  return element("div", {}, members(document, resolve(schema), []));
}
