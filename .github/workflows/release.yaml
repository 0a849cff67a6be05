# Needs the variables REGISTRY (a host) and IMAGE (a full image name on it), and the secrets
# REGISTRY_USER and REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    env:
      IMAGE: ${{ vars.IMAGE }}
      PLATFORMS: linux/amd64,linux/arm64
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 'lts/*'
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ secrets.REGISTRY_USER }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - name: Push the images
        run: |
          docker buildx build --push --platform "$PLATFORMS" --tag "$IMAGE:${GITHUB_REF_NAME#v}" .
          bird="$IMAGE-bird:$(yq .metal.bird.image.tag charts/fairlead/values.yaml)"
          if ! docker buildx imagetools inspect "$bird"; then
            docker buildx build --push --platform "$PLATFORMS" --target bird --tag "$bird" .
          fi
      - name: Pack the command, and the chart with those images as its defaults
        run: |
          yq -i '.image.repository = strenv(IMAGE) | .metal.bird.image.repository = strenv(IMAGE) + "-bird"' charts/fairlead/values.yaml
          mkdir -p release/chart
          npm ci
          npm pack --pack-destination release
          helm package charts/fairlead --destination release/chart
          mv release/chart/*.tgz "release/fairlead-chart-${GITHUB_REF_NAME#v}.tgz"
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes release/*.tgz
        env:
          GH_TOKEN: ${{ github.token }}
