// The types of cartex.js, the module through which any page can use Cartex's core.
// The manual describes it under "JavaScript module". No browser loads this file.

import type {
  Hit,
  Inspection,
  PlanReport,
  RecordsReport,
  Report,
} from "../runtime/types/bridge.js";

export type { Finding, Outcome, Section, TraceEvent } from "../runtime/types/bridge.js";
export type { Hit, Inspection, PlanReport, RecordsReport, Report };

/** A file's content, or an address to download it from. A string is an address. */
export type Source = Blob | BufferSource | URL | string;

/** The files that decide which signers are accepted. */
export interface TrustOptions {
  /** Trust registries, which say whose each key is and whether it is revoked. */
  trust?: Source[];
  /** Public keys in PEM form. If there are any, one of them must have signed the artifact. */
  signers?: Source[];
  /** Status lists, which say whether a level credential is revoked. */
  status?: Source[];
}

export interface InspectOptions extends TrustOptions {
  /** Files like `cartex-policy.toml`. The artifact must pass all of them. */
  policies?: Source[];
}

export interface SearchOptions {
  /** The address of the Exchange. The default is the one that serves this module. */
  exchange?: URL | string;
  /** The greatest number of hits. The default is 10. */
  limit?: number;
  /** Results that are left out by default: `status:withdrawn` and `kind:manual`. */
  include?: string[];
}

/** One answer about an artifact, which takes in its signature, its checks and any policy. */
export interface Verdict {
  /** `warning` is for an unsigned plan or workflow that passes every check. */
  outcome: "pass" | "warning" | "fail";
  /** The answer as one sentence. */
  headline: string;
  /** What `verify` returned. */
  report: Report;
  /** What `inspect` returned, for a plan, a workflow or a policy. Otherwise it is null. */
  inspection: Inspection | null;
}

/** Download and start the core now. Every other function does so when it is first called. */
export function load(onProgress?: (fraction: number) => void): Promise<void>;

/** Return whether an artifact is intact and who signed it, as `cartex verify --json` does. */
export function verify(artifact: Source, options?: TrustOptions): Promise<Report>;

/** Verify an artifact and describe what it holds, as `cartex inspect --json` does. */
export function inspect(artifact: Source, options?: InspectOptions): Promise<Inspection>;

/** Verify an artifact, check it if it is a plan or a workflow, and apply any policies. */
export function verdict(artifact: Source, options?: InspectOptions): Promise<Verdict>;

/**
 * Return a report for each capsule or file of OACS records, as `cartex capsule inspect --json` does.
 * A record may refer to one in another of the files.
 */
export function inspectCapsules(files: Source[], options?: TrustOptions): Promise<RecordsReport[]>;

/** Decide the properties of a plan or a workflow, as `cartex plan check --json` does. */
export function checkPlan(plan: Source): Promise<PlanReport>;

/** Search an Exchange, as `cartex search --json` does. The Exchange's signature is not checked. */
export function search(query: string, options?: SearchOptions): Promise<Hit[]>;

/** Search inside an artifact. This rejects if the artifact is malformed or was tampered with. */
export function searchInside(artifact: Source, query: string): Promise<Hit[]>;
