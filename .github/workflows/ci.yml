name: ci

on:
  push:
  pull_request:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow user namespaces, which Ubuntu restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo env "PATH=$PATH" CI=true .ci/run

  full:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # The upgrade tests build the first release.
      - uses: mamba-org/setup-micromamba@v2
      - name: Allow user namespaces, which Ubuntu restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo env "PATH=$PATH" CI=true scripts/test --full

  # A CLI's update can turn its sandbox off without saying so, so this job verifies the newest releases.
  newest-clis:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Allow user namespaces, which Ubuntu restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo env "PATH=$PATH" CI=true HIVE_CLI_VERSION=latest HIVE_TEST_EVERY_CLI=1 scripts/test tests/e2e -k verify
