// Finds the keywords, strings and comments in a file's text, for the file viewer of a release's page.
// wasm/build.mjs bundles this file with highlight.js. It makes no request and no HTML.

/** @import { RootContent } from "hast" */

import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import css from "highlight.js/lib/languages/css";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import markdown from "highlight.js/lib/languages/markdown";
import powershell from "highlight.js/lib/languages/powershell";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";

const lowlight = createLowlight({
  ...{ bash, c, css, dockerfile, go, ini, javascript, json, markdown },
  ...{ powershell, python, ruby, rust, sql, typescript, xml, yaml },
});
lowlight.registerAlias({ javascript: ["node"] });

// Some of highlight.js's patterns take quadratic time on a long line, such as minified code.
const MAX_LINE_LENGTH = 5000;

/**
 * A piece of a line. `kind` is the class by which it is coloured, or "" for plain text.
 * @typedef {{ text: string, kind: string }} Token
 */

/**
 * Return the language that a file's name, or else its first line, stands for.
 * @param {string} path
 * @param {string} firstLine
 */
function languageOf(path, firstLine) {
  const ending = path.toLowerCase().split(/[./]/).at(-1);
  const interpreter = /^#!\S*\/(?:env +)?([a-z]+)/.exec(firstLine)?.[1];
  return [ending, interpreter].find((name) => name && lowlight.registered(name));
}

/**
 * Return the tokens of each line. They hold all of its text, and nothing else.
 * @param {string} path
 * @param {string[]} lines
 * @returns {Token[][]}
 */
export function highlight(path, lines) {
  const language = languageOf(path, lines[0] ?? "");
  if (!language || lines.some((line) => line.length > MAX_LINE_LENGTH)) {
    return lines.map((text) => [{ text, kind: "" }]);
  }
  /** @type {Token[][]} */
  const tokens = [[]];
  /**
   * @param {RootContent[]} nodes
   * @param {string} kind
   */
  const collect = (nodes, kind) => {
    for (const node of nodes) {
      if (node.type === "element") {
        collect(node.children, String(node.properties.className).split(",")[0] ?? "");
      } else if (node.type === "text") {
        node.value.split("\n").forEach((text, index) => {
          if (index > 0) tokens.push([]);
          tokens.at(-1)?.push({ text, kind });
        });
      }
    }
  };
  collect(lowlight.highlight(language, lines.join("\n")).children, "");
  return tokens;
}
