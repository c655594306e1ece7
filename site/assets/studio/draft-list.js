// Draws the list of the drafts that the Studio has stored. It changes none of them.

/** @import { StoredDraft } from "./storage.js" */

import { button, element } from "../dom.js";
import { listDrafts } from "./storage.js";

const TIME_FORMAT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/**
 * Return a list item for each stored draft, with buttons that open and delete it.
 * @param {string | undefined} openKey The key of the draft that is in the editor.
 * @param {(draft: StoredDraft) => unknown} open
 * @param {(draft: StoredDraft) => unknown} discard
 */
export function drawDraftList(openKey, open, discard) {
  return listDrafts().map((draft) => {
    const { key, name, state, changedAt } = draft;
    const note = [TIME_FORMAT.format(changedAt), state === "edited" && ", not exported"];
    return element(
      "li",
      { "aria-current": key === openKey && "true" },
      key === openKey
        ? element("strong", {}, name)
        : button(name, () => open(draft), { class: "cx-link" }),
      element("span", { class: "cx-muted" }, note),
      button("Delete", () => discard(draft), { class: "cx-link", "aria-label": `Delete ${name}` }),
    );
  });
}
