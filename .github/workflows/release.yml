# Publishes a release for each tag such as v1.2.3. The repository needs:
#   variables  REGISTRY (a host) and IMAGE (a name there, such as my-team/otelcol-codex)
#   secrets    REGISTRY_USER, REGISTRY_PASSWORD and NPM_TOKEN
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  VERSION: ${{ github.ref_name }}

jobs:
  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", cache: false}
      - uses: actions/setup-node@v5
        with: {node-version: 22, package-manager-cache: false}
      - uses: goreleaser/goreleaser-action@v6
        with: {version: "~> 2.11", install-only: true}
      - run: make dist

      - name: Attach the files to a release
        env:
          GH_TOKEN: ${{ github.token }}
        working-directory: dist
        run: awk '{print $2}' checksums.txt | xargs gh release create "$VERSION" --verify-tag --generate-notes checksums.txt

      - name: Publish to npm, the binaries before the launcher that needs them
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for package in ./dist/otelcol-codex-[a-z]*.tgz ./dist/otelcol-codex-[0-9]*.tgz; do
            npm publish "$package"
          done

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ secrets.REGISTRY_USER }}
          password: ${{ secrets.REGISTRY_PASSWORD }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          build-args: VERSION=${{ github.ref_name }}
          tags: ${{ vars.REGISTRY }}/${{ vars.IMAGE }}:${{ github.ref_name }}
          push: true
