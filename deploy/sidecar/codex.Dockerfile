# Codex alone. Add the tools that your agents need.
#   docker build -f codex.Dockerfile -t codex:0.177.4 .
FROM node:22
RUN apt-get update \
 && apt-get install --yes --no-install-recommends tini \
 && rm -r /var/lib/apt/lists/*
RUN npm install --global @openai/codex@0.177.4
# Codex would make this link in its home, which the pod hides from agents.
RUN ln -s /usr/local/lib/node_modules/@openai/codex/node_modules/@openai/codex-linux-*/vendor/*/bin/codex /usr/local/bin/apply_patch \
 && test -x /usr/local/bin/apply_patch
USER 1000:1000
# Codex does not reap the processes that its commands leave behind. tini does, and passes signals on to Codex.
ENTRYPOINT ["tini", "--", "codex"]
