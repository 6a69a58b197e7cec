name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make test dist
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      # Without the repository's variable REGISTRY, the image goes to Docker's default.
      - uses: docker/login-action@v3
        with:
          registry: ${{ vars.REGISTRY }}
          username: ${{ vars.REGISTRY_USER || github.actor }}
          password: ${{ secrets.REGISTRY_PASSWORD || github.token }}
      - name: Publish the image and the archives
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          GH_TOKEN: ${{ github.token }}
        run: |
          image=${REGISTRY:+$REGISTRY/}${GITHUB_REPOSITORY,,}
          docker buildx build --push --platform linux/amd64,linux/arm64 --build-arg VERSION="$VERSION" -t "$image:$VERSION" -t "$image:latest" .
          sed -i "s|repository: sazava|repository: $image|" deploy/helm/sazava/values.yaml
          helm package deploy/helm/sazava --version "${VERSION#v}" --app-version "$VERSION" --destination dist
          (cd dist && sha256sum -- *.tgz >>SHA256SUMS)
          gh release create "$VERSION" --verify-tag --notes "See CHANGELOG.md for the upgrade steps." dist/*
