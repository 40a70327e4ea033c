# The targets of .ci/run, in two jobs.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The make targets install what they need on Debian 12. The sandbox's orphans need an init.
    container: {image: "debian:12", options: --init}
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: make --keep-going lint test SANITIZE=1
      - if: failure()
        uses: actions/upload-artifact@v4
        with: {name: sandbox-logs, path: build/e2e-logs}

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      # The build runs in Debian 12 too. It shares the runner's engine, and its network, on whose
      # loopback the clusters listen.
      - run: |
          sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288
          docker run --rm --init --network host --volume /var/run/docker.sock:/var/run/docker.sock \
            --volume /usr/bin/docker:/usr/bin/docker:ro --volume "$PWD:/kferry" --workdir /kferry debian:12 sh -ec '
              apt-get update
              apt-get install --yes --no-install-recommends make
              make e2e-kind'
      - if: failure()
        uses: actions/upload-artifact@v4
        with: {name: kind-logs, path: build/e2e-logs}
