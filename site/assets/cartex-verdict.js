// Defines <cartex-verdict src="ADDRESS">, an element that verifies an artifact in the visitor's
// browser and shows the verdict. Any page may use it. The manual lists its attributes.
//
// It downloads the artifact and the files that its attributes name, and uploads nothing.

/** @import { Verdict } from "./cartex.js" */
/** @import { Content } from "./dom.js" */

import { verdict } from "./cartex.js";
import { button, element } from "./dom.js";

// A page's content security policy may forbid a style element, but not a constructed sheet.
const STYLES = new CSSStyleSheet();
STYLES.replaceSync(`
  :host { display: block; max-width: 40em; overflow-wrap: anywhere; }
  :host([hidden]) { display: none; }
  div { padding: 0.6em 0.9em; border: 2px solid var(--tone, gray); border-radius: 0.5em; }
  :host([outcome="pass"]) { --tone: #1a7f37; }
  :host([outcome="warning"]) { --tone: #b07400; }
  :host([outcome="fail"]) { --tone: #d1342b; }
  p { margin: 0.3em 0 0; font-size: 0.875em; }
  button { margin-top: 0.4em; font: inherit; }
`);

/**
 * Return the lines under the headline: what the artifact is, who signed it, and what is wrong.
 * @param {Verdict} answer
 */
function describe({ report, inspection }) {
  const errors = (inspection ?? report).findings.filter(({ severity }) => severity === "error");
  const failures = Object.values(inspection?.properties ?? {}).filter(
    (property) => property.verdict === "fail",
  );
  const lines = new Set([
    report.id && `${report.publisher}/${report.id}@${report.version}`,
    report.keyid && report.trust_reason,
    ...[...failures, ...errors].slice(0, 3).map(({ message }) => message),
  ]);
  return [...lines].map((line) => line && element("p", {}, line));
}

/** The element. It sets its `outcome` attribute, and fires `verdict` or `error` when it is done. */
export class VerdictElement extends HTMLElement {
  static observedAttributes = ["src", "digest", "signer", "trust", "policy"];

  #box = element("div", { role: "status", part: "box" });
  /** Counts the checks, so that a slow one can't replace the answer of a later one. */
  #lastCheck = 0;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [STYLES];
    root.append(this.#box);
  }

  attributeChangedCallback() {
    this.#check();
  }

  async #check() {
    const thisCheck = ++this.#lastCheck;
    await undefined; // Attributes that are set together then lead to one check.
    if (thisCheck !== this.#lastCheck) return;
    this.#show("pending", "Checking…");
    try {
      const answer = await this.#decide();
      if (thisCheck !== this.#lastCheck) return;
      this.#show(answer.outcome, answer.headline, describe(answer));
      this.dispatchEvent(new CustomEvent("verdict", { detail: answer, bubbles: true }));
    } catch (error) {
      if (thisCheck !== this.#lastCheck) return;
      const reason = element("p", {}, error instanceof Error ? error.message : String(error));
      this.#show("error", "Not checked.", [reason, button("Try again", () => this.#check())]);
      this.dispatchEvent(new CustomEvent("error", { detail: error }));
    }
  }

  /** @returns {Promise<Verdict>} */
  async #decide() {
    /** @param {string} name */
    const addresses = (name) => this.getAttribute(name)?.trim().split(/\s+/) ?? [];
    const source = this.getAttribute("src");
    if (!source) throw new Error("The element has no src attribute.");
    const answer = await verdict(source, {
      signers: addresses("signer"),
      trust: addresses("trust"),
      policies: addresses("policy"),
    });
    const digest = this.getAttribute("digest");
    if (digest === null || answer.outcome === "fail" || digest === answer.report.digest) {
      return answer;
    }
    const headline = "Different: this is not the artifact that the page names.";
    return { ...answer, outcome: "fail", headline };
  }

  /**
   * @param {Verdict["outcome"] | "pending" | "error"} outcome
   * @param {string} headline
   * @param {Content} details
   */
  #show(outcome, headline, details = []) {
    this.setAttribute("outcome", outcome);
    const content = element("section", {}, element("strong", {}, headline), details);
    this.#box.replaceChildren(content);
  }
}

if (!customElements.get("cartex-verdict")) customElements.define("cartex-verdict", VerdictElement);
