# One image for the database, the API and the agent. ../build-image makes the same one with no registry.
FROM node:22-bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl git jq procps postgresql chromium-headless-shell \
 && rm -rf /var/lib/apt/lists/*
COPY package.json /deps/
RUN cd /deps && npm install --ignore-scripts
# Node looks for packages in every folder above /workspace.
RUN ln -s /deps/node_modules /node_modules && mkdir /node_modules/@desk && ln -s /workspace/packages/core /node_modules/@desk/
ENV LANG=C.UTF-8 PATH=/deps/node_modules/.bin:$PATH CHROMIUM=/usr/bin/chromium-headless-shell
ENV NPM_CONFIG_UPDATE_NOTIFIER=false
