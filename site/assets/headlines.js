// Sums up the Python core's reports on an artifact as one outcome and one sentence. The worst news
// comes first, so that a good signature can't hide an unsafe plan. This module checks nothing itself.

/** @import { Inspection, Report, Verdict } from "./cartex.js" */

/**
 * Return whether the report is about a plan or a workflow whose properties can be checked.
 * @param {Report} report
 */
export function hasProperties(report) {
  return isReadable(report) && (report.kind === "plan" || report.kind === "workflow");
}

/**
 * Return whether the artifact's content may be shown: it is neither malformed nor tampered with.
 * @param {Report} report
 */
export function isReadable({ integrity }) {
  return integrity === "intact" || integrity === "unsigned";
}

/** @param {Report} report */
const countErrors = ({ findings }) => findings.filter((one) => one.severity === "error").length;

/**
 * Return the sentence for the worst thing that inspecting found beyond verifying, if there is any.
 * @param {Report} report
 * @param {Inspection} inspection
 * @param {boolean} hasPolicy
 */
function inspectionFailure(report, inspection, hasPolicy) {
  const verdicts = Object.values(inspection.properties).map(({ verdict }) => verdict);
  /** @param {string} wanted */
  const howMany = (wanted) =>
    `${verdicts.filter((verdict) => verdict === wanted).length} of its ${verdicts.length} checks`;
  if (verdicts.includes("fail")) return `Unsafe: this ${report.kind} fails ${howMany("fail")}.`;
  if (countErrors(inspection) > countErrors(report)) {
    // An inspection has contents only if the artifact is valid, so new errors are the policy's.
    return hasPolicy && inspection.contents
      ? "Not allowed: this breaks the policy."
      : `Invalid: this ${report.kind} has errors, so it could not be checked.`;
  }
  return verdicts.includes("unknown") && `Undecided: ${howMany("unknown")} ran out of budget.`;
}

/**
 * Return the verdict on an artifact.
 * @param {Report} report
 * @param {Inspection | null} inspection
 * @param {boolean} hasPolicy Whether a policy was applied in `inspection`.
 * @returns {Verdict}
 */
export function decideVerdict(report, inspection = null, hasPolicy = false) {
  /** @type {(outcome: Verdict["outcome"], headline: string) => Verdict} */
  const answer = (outcome, headline) => ({ outcome, headline, report, inspection });
  const { integrity, ok, kind } = report;
  if (integrity === "tampered") return answer("fail", "Tampered: this is not what was signed.");
  if (!isReadable(report)) return answer("fail", "Malformed: this can't be read as an artifact.");
  if (integrity === "intact" && !ok) {
    return answer("fail", "Refused: intact, but the signer is not acceptable.");
  }
  const failure = inspection && inspectionFailure(report, inspection, hasPolicy);
  if (failure) return answer("fail", failure);

  const wasChecked = inspection !== null && hasProperties(report);
  if (integrity === "unsigned") {
    return wasChecked
      ? answer("warning", `Unsigned: this ${kind} passes its checks, but nobody vouches for it.`)
      : answer("fail", "Unsigned: nobody vouches for this.");
  }
  if (hasPolicy) return answer("pass", "Allowed: this is intact, and it meets the policy.");
  if (wasChecked) return answer("pass", `Intact: this signed ${kind} passes its checks.`);
  return answer("pass", "Intact: this is what the signer signed.");
}
