# Checks each merge request. On the default branch it signs what is new, commits it back, and
# publishes the Exchange to Pages and an OCI registry.
# It needs CARTEX_KEY as a protected variable, which keeps it from merge requests, and job tokens
# that may push to this repository.
variables:
  GIT_DEPTH: "0"
  REQUIREMENT: <REQUIREMENT>
  REGISTRY: <FOLDER>

default:
  image: python:3.13-trixie
  before_script:
    - apt-get update -qq && apt-get install -y -qq --no-install-recommends npm
    - pip install --quiet "${REQUIREMENT:?Set CARTEX_REQUIREMENT to what pip should install}"

gate:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - git fetch origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - cartex gate --base FETCH_HEAD --registry "$REGISTRY" --bump

pages:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: cartex-publish
  variables:
    OCI_TARGET: <OCI>
    CARTEX_REGISTRY_USERNAME: <USERNAME>
    CARTEX_REGISTRY_PASSWORD: <PASSWORD>
  script:
    # An earlier run may have committed since this one was queued.
    - git pull --ff-only origin "$CI_COMMIT_BRANCH"
    # Nothing is published before it is in git, or a later run could sign it anew.
    - cartex add --registry "$REGISTRY" --bump --commit
    - git push origin "HEAD:refs/heads/$CI_COMMIT_BRANCH"
    - cartex build --registry "$REGISTRY" --out public
    - cartex push public "oci://${OCI_TARGET,,}"
  artifacts:
    paths: [public]
