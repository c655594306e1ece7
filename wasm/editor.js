// The text editor of the Studio, the page for editing drafts. wasm/build.mjs bundles this file with
// the CodeMirror library. It changes only the element that it is given, and makes no request.

import { history, isolateHistory, redo, redoDepth, undo, undoDepth } from "@codemirror/commands";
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

/**
 * Replace the selection with what the visitor typed, and return whether the event was handled.
 * If Chromium did this itself, it would copy the old text's look into a style attribute, which the
 * page's content security policy forbids.
 * @param {InputEvent} event
 * @param {EditorView} view
 */
function typeOverSelection({ inputType, data }, view) {
  const { from, to, empty } = view.state.selection.main;
  if (inputType !== "insertText" || empty || !data) return false;
  const replaceSelection = () =>
    view.state.update(view.state.replaceSelection(data), {
      userEvent: "input.type",
      scrollIntoView: true,
    });
  // CodeMirror's own handlers go first. One of them puts typed brackets around the selection.
  const handlers = view.state.facet(EditorView.inputHandler);
  if (!handlers.some((handle) => handle(view, from, to, data, replaceSelection)))
    view.dispatch(replaceSelection());
  return true;
}

/**
 * Return the one smallest change that turns `before` into `after`.
 * @param {string} before
 * @param {string} after
 */
function difference(before, after) {
  const shorter = Math.min(before.length, after.length);
  let from = 0;
  while (from < shorter && before[from] === after[from]) from++;
  let kept = 0;
  while (kept < shorter - from && before.at(-1 - kept) === after.at(-1 - kept)) kept++;
  return { from, to: before.length - kept, insert: after.slice(from, after.length - kept) };
}

/**
 * Create an editor for JSON or YAML in `host`. It holds the text, and the history of all its edits.
 * @param {HTMLElement} host
 * @param {string} text
 * @param {() => void} onChange
 */
export function createEditor(host, text, onChange) {
  // In a shadow root CodeMirror needs no <style> element, which the content security policy forbids.
  const root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
  const view = new EditorView({
    doc: text,
    root,
    parent: root,
    extensions: [
      basicSetup,
      history({ minDepth: Number.POSITIVE_INFINITY }),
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
    /**
     * Replace the text, as an edit that can be undone.
     * @param {string} edited
     * @param {boolean} isTyping Whether it may be undone together with the keystrokes before it.
     */
    replace(edited, isTyping = false) {
      if (edited === this.text) return;
      const annotations = isTyping ? [] : isolateHistory.of("full");
      view.dispatch({ changes: difference(this.text, edited), annotations });
    },
    undo: () => undo(view),
    redo: () => redo(view),
    canUndo: () => undoDepth(view.state) > 0,
    canRedo: () => redoDepth(view.state) > 0,
    /** @param {number} number */
    goToLine(number) {
      const { from, to } = view.state.doc.line(Math.min(number, view.state.doc.lines));
      view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
      view.focus();
    },
    destroy: () => view.destroy(),
  };
}
