# Two images: `--target bird` for BIRD, and the default target for Fairlead.
ARG NODE_VERSION=lts

# The bundle is plain JavaScript, so one build serves every architecture.
FROM --platform=$BUILDPLATFORM node:${NODE_VERSION}-trixie-slim AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/build.js scripts/
COPY src src
RUN npm run build

# After a change here, raise metal.bird.image.tag in the chart: a release never replaces a tag.
FROM debian:bookworm-slim AS bird
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bird2 \
  && rm -rf /var/lib/apt/lists/*
ENTRYPOINT ["bird", "-f"]

FROM node:${NODE_VERSION}-trixie-slim AS fairlead
COPY package.json LICENSE /opt/fairlead/
COPY --from=build /source/dist /opt/fairlead/dist
RUN ln -s /opt/fairlead/dist/fairlead.js /usr/local/bin/fairlead
USER 65532:65532
ENTRYPOINT ["fairlead"]
