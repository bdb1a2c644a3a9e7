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

  # An update can drop a CLI's sandbox without a word.
  newest-clis:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      HIVE_CLI_VERSION: latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Allow user namespaces, which Ubuntu restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo env "PATH=$PATH" CI=true HIVE_CLI_VERSION=latest HIVE_TEST_EVERY_CLI=1 scripts/test tests/e2e -k verify
