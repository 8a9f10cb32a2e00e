# The `keelson` command, for work that runs inside the cluster. It leaves out Pulumi.
# The context is a clone, or node_modules/keelson, which comes compiled and has no lock file.
ARG BASE_IMAGE=docker.io/library/node:22-bookworm-slim

FROM ${BASE_IMAGE} AS dependencies
WORKDIR /app
COPY package*.json ./
# A lock file still decides every version; `npm ci` would only refuse the shortened list.
RUN typescript=$(node -p 'require("./package.json").devDependencies.typescript') \
 && npm pkg delete devDependencies peerDependencies peerDependenciesMeta \
      dependencies.@pulumi/kubernetes dependencies.@pulumi/pulumi \
 && npm pkg set "dependencies.typescript=$typescript" \
 && npm install --ignore-scripts --no-audit --no-fund --no-update-notifier --cache /tmp/npm \
 && mv node_modules/typescript /typescript \
 && rm -rf /tmp/npm node_modules/.bin \
 && find node_modules -type f \( -name '*.map' -o -name '*.ts' -o -name '*.mts' -o -name '*.cts' \
      -o -name .jsii -o -name .jsii.gz \) -delete

FROM dependencies AS build
COPY . /source
RUN if [ -d /source/dist ]; then cp -r /source/dist /app; else \
      node /typescript/bin/tsc --project /source --outDir /app/dist --noCheck --noResolve --types null; \
    fi \
 && cp -r /source/bin /source/package.json /app \
 && chmod -R go+rX /app/bin /app/dist /app/package.json

FROM ${BASE_IMAGE}
COPY --from=build /app /app
RUN ln -s /app/bin/keelson.js /usr/local/bin/keelson
USER 65532:65532
ENTRYPOINT ["keelson"]
