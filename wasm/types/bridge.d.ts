// The types of what the pages send to wasm/bridge.py, and of the JSON that it returns.
//
// It is published for the users of cartex.js, and no browser loads it. Each type is named after the
// Python class that it describes, and lists at least the fields that the pages read.
// tests/browser/test_types.py checks real results against these types.

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

/** The keys and list indexes that lead to one value inside a JSON document. */
export type JsonPath = (string | number)[];

/** The keywords of JSON Schema that the Studio's form reads. */
export interface JsonSchema {
  $ref?: string;
  $defs?: Record<string, JsonSchema>;
  anyOf?: JsonSchema[];
  oneOf?: JsonSchema[];
  /** Names the property whose value selects one option of `oneOf`. */
  discriminator?: { propertyName: string; mapping: Record<string, string> };
  type?: string;
  const?: Json;
  enum?: Json[];
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  title?: string;
}

export type Kind = "cartridge" | "workflow" | "graph" | "capsule" | "plan";
export type Integrity = "intact" | "tampered" | "unsigned" | "malformed";

/** One error, warning or note about an input. */
export interface Finding {
  code: string;
  severity: "error" | "warning" | "info";
  message: string;
  where: string;
}

/** A table of plain text. */
export interface Section {
  title: string;
  columns: string[];
  rows: string[][];
  note: string;
}

/** The result of verifying an artifact: whether it is intact, and who signed it. */
export interface Report {
  ok: boolean;
  kind: Kind | null;
  integrity: Integrity;
  trust: "local" | "trusted" | "portable" | "legacy" | "tampered";
  trust_reason: string;
  publisher: string | null;
  id: string | null;
  version: string | null;
  digest: string | null;
  keyid: string | null;
  signed_at: string | null;
  findings: Finding[];
}

/** One thing that happens to a step in a run of a plan or a workflow. */
export interface TraceEvent {
  step: string;
  event: "begin" | "acquire" | "complete" | "fail" | "fire" | "stuck";
  lock: string | null;
  note: string | null;
}

/** The verdict on one property of a plan or a workflow. `mend` says how to fix a failure. */
export interface Outcome {
  verdict: "pass" | "fail" | "skipped" | "unknown";
  trace: TraceEvent[];
  message: string;
  mend: string;
  /** The steps that cause a failure. */
  steps: string[];
  /** True if the property passed only because nothing could break it. */
  vacuous: boolean;
}

/** A verification report, together with what the artifact holds. */
export interface Inspection extends Report {
  card: { name: string; description: string };
  properties: Record<string, Outcome>;
  /** This is null if the artifact is malformed or was tampered with. */
  contents: JsonObject | null;
  sections: Section[];
  /** The diagram, as SVG. */
  diagram: string | null;
  /** The names of a cartridge's files and other signed parts. */
  parts: string[];
}

/** A run of one file's lines, or a description of the file if it is binary. */
export interface FileView {
  size: number;
  sha256: string;
  binary: string | null;
  line_count: number;
  first_line: number;
  /** Each line in pieces. Those at odd indexes describe hidden characters. */
  lines: string[][];
  cut_lines: number[];
}

export interface LintReport {
  ok: boolean;
  findings: Finding[];
}

export interface PlanReport {
  ok: boolean;
  properties: Record<string, Outcome>;
  findings: Finding[];
}

/** The result of checking one file of OACS records. */
export interface RecordsReport {
  ok: boolean;
  type: string | null;
  findings: Finding[];
  sections: Section[];
}

/** All the results of a query. */
export interface Ranking {
  /** The numbers of the documents in the index, the best first. */
  numbers: number[];
  /** The terms that the query matched. */
  terms: string[];
}

/** One search result. A page of the manual has no publisher and no version. */
export interface Hit {
  kind: string;
  publisher: string | null;
  id: string;
  version: string | null;
  status?: string;
  name: string;
  /** An excerpt, in pieces. Those at odd indexes are the words that matched. */
  pieces: string[];
  file: string;
}

/** A node of a draft, and where the document holds it. */
export type DraftNode = { id: string; path: JsonPath };
/** An edge of a draft, and the path of the object that declares it. */
export type DraftEdge = { source: string; target: string; path: JsonPath };

/** An edit on the Studio's diagram. */
export type DiagramChange =
  | { action: "add-node"; type: string; name: string; after: string | null }
  | { action: "remove-node"; id: string }
  | { action: "add-edge"; source: string; target: string }
  | ({ action: "remove-edge" } & DraftEdge);

/** Everything that the Studio shows about a draft. */
export interface DraftReport {
  ok: boolean;
  /** The name of the draft's schema, or null if the text can't be read as a draft. */
  shape: string | null;
  value: JsonObject | null;
  /** The place of each finding, in the same order. It is empty if the text can't be read. */
  places: { node: string | null; line: number | null }[];
  nodes: DraftNode[];
  /** The edges, in the order in which the diagram draws them. */
  edges: DraftEdge[];
  node_types: string[];
  findings: Finding[];
  properties: Record<string, Outcome>;
  diagram: string | null;
  file_name: string;
  commands: string;
}

/** The files that decide what is accepted: a trust registry, a key, a status list and a policy. */
export type PolicyRole = "trust" | "signer" | "status" | "policy";
/** Each file is named by its role, a number and its own name, since a role may have several. */
export type PolicyFiles = Record<`${PolicyRole}:${number}:${string}`, Blob>;

type ArtifactFiles = { artifact: Blob } & PolicyFiles;
type NumberedFiles = Record<number, Blob> & PolicyFiles;
type NoOptions = Record<string, never>;

/** Each `do_NAME` method of the bridge: the files and options that it takes, and its result. */
export interface Operations {
  verify: { files: ArtifactFiles; options: NoOptions; result: Report };
  lint: { files: ArtifactFiles; options: NoOptions; result: LintReport };
  inspect: { files: ArtifactFiles; options: NoOptions; result: Inspection };
  check: { files: ArtifactFiles; options: NoOptions; result: PlanReport };
  records: { files: NumberedFiles; options: NoOptions; result: RecordsReport[] };
  role: {
    files: ArtifactFiles;
    options: { name?: string };
    result: PolicyRole | "records" | "artifact";
  };
  sarif: {
    files: NumberedFiles;
    options: { entries: { name: string; findings: Finding[]; error: string | null }[] };
    result: JsonObject;
  };
  find_records: { files: ArtifactFiles; options: { query: string }; result: Hit[] };
  part: { files: ArtifactFiles; options: { name: string }; result: string };
  view: {
    files: ArtifactFiles;
    options: { digest: string; path: string; line: number };
    result: FileView;
  };
  find: { files: ArtifactFiles; options: { query: string }; result: Hit[] };
  search: {
    files: Record<string, Blob>;
    options: { top: string; query: string; limit: number; include: string[] };
    result: { hits: Hit[] } | { needs: Record<string, string> };
  };
  rank: {
    files: Record<string, Blob>;
    options: { top: string; query: string; include: string[] };
    result: Ranking | { needs: Record<string, string> };
  };
  remix_draft: { files: ArtifactFiles; options: NoOptions; result: string };
  review_draft: { files: NoOptions; options: { text: string }; result: DraftReport };
  edit_draft: {
    files: NoOptions;
    options: { text: string; path: JsonPath; change: { value?: Json } };
    result: string;
  };
  edit_diagram: {
    files: NoOptions;
    options: { text: string; change: DiagramChange };
    result: { text: string; added: string | null };
  };
  draft_schema: { files: NoOptions; options: { shape: string }; result: JsonSchema };
}

export type Result<Name extends keyof Operations> = Operations[Name]["result"];

/** What `Bridge.call` returns, once it is parsed. */
export type BridgeAnswer = { result: Result<keyof Operations> } | { error: string };

/** A message from a page to the worker. */
export interface WorkerRequest {
  id: number;
  operation: keyof Operations;
  files: Record<string, Blob>;
  options: object;
}

/** A message from the worker to a page: an answer to a request, or news of its start. */
export type WorkerMessage =
  ({ id: number } & BridgeAnswer) | { progress: number } | { ready: true } | { failure: string };

/** The Python class `Bridge`, as JavaScript sees it. `options` and the result are JSON text. */
export interface Bridge {
  call(operation: string, files: [string, Uint8Array][], options: string): string;
}
