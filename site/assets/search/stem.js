// Reduces an English word to its stem, so that a query's words can be looked up in the index.
//
// This is Snowball's English stemmer, in the version that the core is pinned to. The packages on npm
// have older versions, whose stems differ. A test compares it with the core's stemmer.

const EXCEPTIONS = table(`andes=andes atlas=atlas bias=bias cosmos=cosmos early=earli gently=gentl
  howe=howe idly=idl news=news only=onli singly=singl skies=sky skis=ski sky=sky ugly=ugli`);
const STEP_2 = table(`tional=tion enci=ence anci=ance abli=able entli=ent izer=ize ization=ize
  ational=ate ation=ate ator=ate alism=al aliti=al alli=al fulness=ful fulli=ful ousli=ous
  ousness=ous iveness=ive iviti=ive biliti=ble bli=ble ogist=og ogi=og lessli=less li=`);
const STEP_3 = table(
  "tional=tion ational=ate alize=al icate=ic iciti=ic ical=ic ful= ness= ative=",
);
const STEP_4 = table(
  "al= ance= ence= er= ic= able= ible= ant= ement= ment= ent= ism= ate= iti= ous= ive= ize= ion=",
);
/** What must come before some of those suffixes, for them to be replaced. */
const BEFORE_SUFFIX = new Map([
  ["ogi", /l$/],
  ["li", /[cdeghkmnrt]$/],
  ["ion", /[st]$/],
]);
const BEFORE_REGION_1 = /^(?:arsen|commun|emerg|gener|inter|later|organ|past|univers)/;
const FIRST_SYLLABLE = /^.*?[aeiouy][^aeiouy]/;
const SHORT_SYLLABLE = /(?:[^aeiouy][aeiouy][^aeiouywxY]|^[aeiouy][^aeiouy]|past)$/;

/** @param {string} text Entries of the form `key=value`, separated by spaces. */
function table(text) {
  return new Map(
    [...text.matchAll(/(\w+)=(\w*)/g)].map(([, key = "", value = ""]) => [key, value]),
  );
}

/**
 * Return the stem of a word.
 * @param {string} word Three or more letters from a to z.
 */
export function stem(word) {
  const exception = EXCEPTIONS.get(word);
  if (exception) return exception;
  // A capital Y stands for a y that is a consonant.
  let rest = word.replace(/^y/, "Y").replaceAll(/([aeiouy])y/g, "$1Y");
  // Most suffixes are removed only if they lie in a region that starts at one of these positions.
  const region1 = (BEFORE_REGION_1.exec(rest) ?? FIRST_SYLLABLE.exec(rest))?.[0].length ?? Infinity;
  const region2 = region1 + (FIRST_SYLLABLE.exec(rest.slice(region1))?.[0].length ?? Infinity);

  rest = withoutTense(withoutPlural(rest), region1).replace(/(?<=.[^aeiouy])[yY]$/, "i");
  rest = replaceSuffix(rest, STEP_2, region1);
  rest = replaceSuffix(rest, STEP_3, rest.endsWith("ative") ? region2 : region1);
  rest = replaceSuffix(rest, STEP_4, region2);

  const start = rest.slice(0, -1);
  const dropsE =
    start.length >= region2 || (start.length >= region1 && !SHORT_SYLLABLE.test(start));
  if ((rest.endsWith("e") && dropsE) || (rest.endsWith("ll") && start.length >= region2)) {
    rest = start;
  }
  return rest.toLowerCase();
}

/** @param {string} word */
function withoutPlural(word) {
  if (word.endsWith("sses")) return word.slice(0, -2);
  if (/ie[ds]$/.test(word)) return word.slice(0, word.length > 4 ? -2 : -1);
  return /[aeiouy].*[^su]s$/.test(word) ? word.slice(0, -1) : word;
}

/**
 * Return `word` without an ending such as -ed or -ing.
 * @param {string} word
 * @param {number} region1
 */
function withoutTense(word, region1) {
  const [, start = "", ending] = /^(.*?)(eedly|eed|edly|ed|ingly|ing)$/.exec(word) ?? [];
  if (!ending) return word;
  if (ending.startsWith("eed")) {
    return start.length >= region1 && !/^(succ|proc|exc)$/.test(start) ? `${start}ee` : word;
  }
  if (/^[^aeiouy]ying$/.test(word)) return `${word[0]}ie`;
  if (/^(even|cann|inn|earr|herr|out)ing$/.test(word) || !/[aeiouy]/.test(start)) return word;
  if (/(at|bl|iz)$/.test(start)) return `${start}e`;
  if (/([bdfgmnprt])\1$/.test(start)) return /^[aeo]..$/.test(start) ? start : start.slice(0, -1);
  return start.length === region1 && SHORT_SYLLABLE.test(start) ? `${start}e` : start;
}

/**
 * Replace the longest of the suffixes that `word` ends in, if it starts at `region` or later.
 * @param {string} word
 * @param {Map<string, string>} replacements
 * @param {number} region
 */
function replaceSuffix(word, replacements, region) {
  for (let position = 0; position < word.length; position++) {
    const [start, suffix] = [word.slice(0, position), word.slice(position)];
    if (!replacements.has(suffix)) continue;
    const isAllowed = position >= region && (BEFORE_SUFFIX.get(suffix)?.test(start) ?? true);
    return isAllowed ? start + replacements.get(suffix) : word;
  }
  return word;
}
