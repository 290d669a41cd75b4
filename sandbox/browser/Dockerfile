# The image for tasks with "browser: true". build-image makes the same one with no registry.
FROM node:22-bookworm-slim
COPY packages.txt /tmp/base.txt
COPY browser/packages.txt /tmp/browser.txt
RUN apt-get update \
 && cat /tmp/*.txt | xargs apt-get install -y --no-install-recommends \
 && rm -rf /var/lib/apt/lists/* /tmp/*.txt
COPY browser/package.json /deps/
RUN cd /deps && npm install --ignore-scripts
# Node looks for packages in every folder above /workspace.
RUN ln -s /deps/node_modules /node_modules && ln -sf ../@playwright/test/cli.js /deps/node_modules/.bin/playwright
# The whole Chromium starts slower, and calls home: each lookup would be recorded as the agent's attempt to get out.
ENV LANG=C.UTF-8 PATH=/deps/node_modules/.bin:$PATH CHROMIUM=/usr/bin/chromium-headless-shell
