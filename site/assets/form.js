// Draws the Studio's form: a field for each value of a JSON document, guided by its JSON Schema.
// The form reports each edit to its caller. It doesn't change the document, and makes no request.

/** @import { Json, JsonObject, JsonPath, JsonSchema } from "../../wasm/types/bridge.js" */
/** @import { Content } from "./dom.js" */

import { button, element } from "./dom.js";

const MULTILINE_FIELDS = new Set(["description", "purpose", "note"]);

/**
 * @callback EditListener
 * @param {JsonPath} path Where the edit is.
 * @param {{ value?: Json }} change The new value. Without one, what is at `path` is removed.
 * @param {boolean} needsRedraw Whether a field was added or removed.
 * @returns {void}
 */

/**
 * Return the member `key` of `value` if `value` is an object and that member is a string or number.
 * A draft can hold anything where its schema asks for a name.
 * @param {Json | undefined} value
 * @param {string} key
 */
function textMember(value, key) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return undefined;
  const member = value[key];
  return typeof member === "string" || typeof member === "number" ? String(member) : undefined;
}

/**
 * Return the form for `draft`.
 * @param {JsonObject} draft
 * @param {JsonSchema} rootSchema
 * @param {EditListener} onEdit
 * @param {Set<string>} expandedGroups The paths, as JSON, of the groups that are open. The form
 *   updates this set, so that they are still open when it is drawn again.
 */
export function drawForm(draft, rootSchema, onEdit, expandedGroups) {
  /**
   * Return the schema that applies to `value`, following references and choosing among options.
   * @param {JsonSchema} schema
   * @param {Json} [value]
   * @returns {JsonSchema}
   */
  function resolve(schema = {}, value) {
    if (schema.$ref) return resolve(rootSchema.$defs?.[schema.$ref.replace("#/$defs/", "")], value);
    const options = (schema.anyOf ?? schema.oneOf)?.filter((option) => option.type !== "null");
    if (!options) return schema;
    if (schema.discriminator) {
      const { propertyName, mapping } = schema.discriminator;
      const tag = textMember(value, propertyName);
      if (tag && Object.hasOwn(mapping, tag)) return resolve({ $ref: mapping[tag] }, value);
    }
    return resolve(options[0], value);
  }

  /**
   * Return the value that a newly added field starts with.
   * @param {JsonSchema | undefined} unresolved
   * @returns {Json}
   */
  function initialValue(unresolved) {
    const schema = resolve(unresolved);
    if (schema.type === "object") {
      const required = schema.required ?? [];
      return Object.fromEntries(
        required.map((key) => [key, initialValue(schema.properties?.[key])]),
      );
    }
    /** @type {Record<string, Json>} */
    const byType = { array: [], boolean: true, integer: 1, number: 1 };
    return schema.const ?? schema.enum?.[0] ?? byType[schema.type ?? "string"] ?? "";
  }

  /**
   * Return the checkbox, menu or text box for a single value.
   * @param {null | boolean | number | string} value
   * @param {JsonSchema} schema
   * @param {JsonPath} path
   */
  function drawInput(value, schema, path) {
    /** @param {Json} changed */
    const set = (changed) => onEdit(path, { value: changed }, false);
    if (typeof value === "boolean") {
      const checkbox = element("input", { type: "checkbox", checked: value });
      checkbox.addEventListener("change", () => set(checkbox.checked));
      return checkbox;
    }
    if (schema.enum) {
      const choices = [...new Set([value, ...schema.enum])];
      const options = choices.map((choice) => element("option", {}, String(choice ?? "")));
      const menu = element("select", {}, options);
      menu.addEventListener("change", () => set(menu.value));
      return menu;
    }
    if (typeof value === "number") {
      const box = element("input", { type: "number", step: "any", value });
      box.addEventListener("input", () => set(Number(box.value)));
      return box;
    }
    const box = MULTILINE_FIELDS.has(String(path.at(-1)))
      ? element("textarea", { rows: 3 }, value)
      : element("input", { type: "text", value: value ?? "" });
    box.addEventListener("input", () => set(box.value));
    return box;
  }

  /**
   * Return the button that adds an item to a list, or the menu that adds a field to an object.
   * @param {Json[] | JsonObject} parent
   * @param {JsonSchema} schema
   * @param {JsonPath} path
   */
  function drawAddControl(parent, schema, path) {
    /** @type {(key: string | number, childSchema?: JsonSchema) => void} */
    const add = (key, childSchema) => {
      expandedGroups.add(JSON.stringify([...path, key]));
      onEdit([...path, key], { value: initialValue(childSchema) }, true);
    };
    if (Array.isArray(parent)) {
      return button(`Add to ${path.at(-1)}`, () => add(parent.length, schema.items));
    }
    // `integrity` holds the signature, which only `cartex sign` can write.
    const absent = Object.keys(schema.properties ?? {}).filter(
      (key) => !(key in parent) && key !== "integrity",
    );
    if (absent.length === 0) return null;
    const options = ["Add a field…", ...absent].map((key) => element("option", {}, key));
    const menu = element("select", { "aria-label": "Add a field" }, options);
    menu.addEventListener("change", () => add(menu.value, schema.properties?.[menu.value]));
    return menu;
  }

  /**
   * Return a row for each item of a list or field of an object, and the control that adds one.
   * @param {Json[] | JsonObject} parent
   * @param {JsonSchema} schema
   * @param {JsonPath} path
   * @returns {Content}
   */
  function drawMembers(parent, schema, path) {
    const rows = Object.entries(parent).map(([name, child], index) => {
      const isItem = Array.isArray(parent);
      const childPath = [...path, isItem ? index : name];
      const childSchema = resolve(schema.properties?.[name] ?? schema.items, child);
      const label = isItem
        ? (textMember(child, "id") ?? textMember(child, "alias") ?? `${path.at(-1)} ${index + 1}`)
        : name;
      const field =
        typeof child === "object" && child !== null
          ? drawGroup(label, child, childSchema, childPath)
          : element(
              "label",
              { class: "cx-field" },
              label,
              drawInput(child, childSchema, childPath),
            );
      const remove = () => onEdit(childPath, {}, true);
      const removeButton = button("×", remove, { "aria-label": `Remove ${label}` });
      const isRequired = schema.required?.includes(name);
      return element("div", { class: "cx-row" }, field, !isRequired && removeButton);
    });
    return [rows, drawAddControl(parent, schema, path)];
  }

  /**
   * Return a list or an object as a group of rows that can be opened and closed.
   * @param {string} label
   * @param {Json[] | JsonObject} value
   * @param {JsonSchema} schema
   * @param {JsonPath} path
   */
  function drawGroup(label, value, schema, path) {
    const key = JSON.stringify(path);
    const group = element(
      "details",
      { class: "cx-file", "data-path": key, open: expandedGroups.has(key) },
      element("summary", {}, label),
      element("div", {}, drawMembers(value, schema, path)),
    );
    group.addEventListener("toggle", () => {
      if (group.open) expandedGroups.add(key);
      else expandedGroups.delete(key);
    });
    return group;
  }

  return element("div", {}, drawMembers(draft, resolve(rootSchema), []));
}
