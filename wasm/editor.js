// The Studio's text editor. The build bundles it with CodeMirror.

import { json } from "@codemirror/lang-json";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "13px", color: "var(--cx-text)" },
  ".cm-content": { caretColor: "var(--cx-text)" },
  ".cm-cursor": { borderLeftColor: "var(--cx-text)" },
  ".cm-gutters": { background: "var(--cx-panel)", color: "var(--cx-muted)", border: "none" },
  ".cm-activeLine, .cm-activeLineGutter": { background: "transparent" },
  ".cm-selectionBackground": { background: "var(--cx-line) !important" },
  ".cm-panels, .cm-tooltip": { background: "var(--cx-panel)", color: "var(--cx-text)" },
});

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--cx-brand)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--cx-warn)" },
  { tag: tags.comment, color: "var(--cx-muted)" },
]);

/** Left to itself, Chromium carries the old text's look over in a style attribute, which the policy forbids. */
function typeOverSelection({ inputType, data }, view) {
  const { from, to, empty } = view.state.selection.main;
  if (inputType !== "insertText" || empty || !data) return false;
  const plainly = () =>
    view.state.update(view.state.replaceSelection(data), {
      userEvent: "input.type",
      scrollIntoView: true,
    });
  const handlers = view.state.facet(EditorView.inputHandler); // One puts brackets around a selection.
  if (!handlers.some((handle) => handle(view, from, to, data, plainly))) view.dispatch(plainly());
  return true;
}

/** In a shadow root, CodeMirror's styles need no <style> element, which the page's policy forbids. */
export function createEditor(host, text, onChange) {
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const view = new EditorView({
    doc: text,
    root,
    parent: root,
    extensions: [
      basicSetup,
      theme,
      syntaxHighlighting(colours),
      text.trimStart().startsWith("{") ? json() : yaml(),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "The draft's text", tabindex: "0" }),
      EditorView.domEventHandlers({ beforeinput: typeOverSelection }),
      EditorView.updateListener.of((update) => update.docChanged && onChange()),
    ],
  });
  return {
    get text() {
      return view.state.doc.toString();
    },
    set text(insert) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
    },
    destroy: () => view.destroy(),
  };
}
