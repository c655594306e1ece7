# Checks each merge request. On the default branch it signs what is new, commits it back, and
# publishes the Exchange to Pages and an OCI registry.
# Set these as protected variables, which keeps them from merge requests:
#   CARTEX_KEY         The signing key.
#   CARTEX_PUSH_TOKEN  An access token with write_repository that may push to the default branch.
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
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
  resource_group: cartex-publish
  # Cartex uses a cache only if the signing key authenticates it, and hashes each reused file.
  cache:
    key: cartex-build
    paths: [public, .cache/cartex/builds, .cache/cartex/sources]
  script:
    - export XDG_CACHE_HOME="$CI_PROJECT_DIR/.cache"
    # An earlier run may have committed since this one was queued.
    - git pull --ff-only origin "$CI_COMMIT_BRANCH"
    # Nothing is published before it is in git, or a later run could sign it anew.
    - cartex add --registry "$REGISTRY" --bump --commit
    # Without CARTEX_PUSH_TOKEN, the job's token pushes, with the rights of whoever merged.
    - |
      remote=${CI_REPOSITORY_URL/"$CI_JOB_TOKEN"/"${CARTEX_PUSH_TOKEN:-$CI_JOB_TOKEN}"}
      if [ "$(git rev-parse HEAD)" != "$(git rev-parse FETCH_HEAD)" ]; then
        git push -o ci.skip "$remote" "HEAD:refs/heads/$CI_COMMIT_BRANCH" || {
          echo "If the branch is protected, set CARTEX_PUSH_TOKEN. If it has moved on, the next run will publish this."
          exit 1
        }
      fi
    - |
      cartex build --registry "$REGISTRY" --out public || {
        echo "Building again without the cached output, in case that is damaged."
        rm -rf public
        cartex build --registry "$REGISTRY" --out public
      }
  artifacts:
    paths: [public]

# This is a job of its own, so that its failure fails the pipeline but doesn't stop the site.
oci:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"
  needs: [pages]
  resource_group: cartex-oci
  variables:
    OCI_TARGET: <OCI>
    CARTEX_REGISTRY_USERNAME: <USERNAME>
    CARTEX_REGISTRY_PASSWORD: <PASSWORD>
  script:
    - cartex push public "oci://${OCI_TARGET,,}"<OPTIONS>

# Add a pipeline schedule for the default branch. This job then fetches the registry's upstreams,
# and opens a merge request if anything changed. It needs CARTEX_PUSH_TOKEN, because a push with
# the job's token would start no gate.
sync:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: cartex-sync
  script:
    - unset CARTEX_KEY
    # What could be synced is proposed even if the rest failed. The job then fails at the end.
    - |
      status=0 before=$(git rev-parse HEAD)
      cartex upstream sync --registry "$REGISTRY" --commit || status=$?
      if [ "$(git rev-parse HEAD)" != "$before" ]; then
        token=${CARTEX_PUSH_TOKEN:?Set it, so that the sync can open a merge request}
        git push --force -o merge_request.create -o merge_request.target="$CI_COMMIT_BRANCH" \
          -o merge_request.title="Sync the upstreams" -o merge_request.remove_source_branch \
          "${CI_REPOSITORY_URL/"$CI_JOB_TOKEN"/"$token"}" HEAD:refs/heads/cartex/sync
      fi
      exit "$status"
