#!/bin/sh
# Installs the heavy outside programs that `make test-peers` runs: three agent hosts, the MCP
# Inspector and model-signing. They go to .tools/peers, or to the folder that CARTEX_PEERS names.
# Run install_test_programs.sh first, which provides the Node 22 that they need.
set -eu
cd "$(dirname "$0")/.."
PATH="$PWD/.tools/node/bin:$PATH"

npm install --prefix "${CARTEX_PEERS:-.tools/peers}" --save-exact --no-audit --no-fund --loglevel=error \
    @anthropic-ai/claude-code@2.1.358 \
    @google/gemini-cli@0.72.0 \
    @modelcontextprotocol/inspector@2.12.0 \
    @openai/codex@0.177.3

# The OpenSSF's package pins its own dependencies, and imports two more without declaring them.
environment="${CARTEX_PEERS:-.tools/peers}/model-signing"
python3 -m venv "$environment"
"$environment/bin/pip" install --quiet model-signing==1.1.1 certifi pyopenssl
