# The Contract gate for pull requests. To use it, copy this file and set IMPISH_SOURCE.
name: gate

on:
  pull_request:
  # A full run there fills the store that each pull request starts from.
  push:
    branches: [main]

permissions:
  contents: read

env:
  # In your project: --git <url of impish> --rev <commit> cargo-impish
  IMPISH_SOURCE: --path cargo-impish
  BASE: origin/${{ github.base_ref }}

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # GitHub shows annotations on this commit, and not on the merge that is the default.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - run: xargs cargo install --locked <<< "$IMPISH_SOURCE"
      - if: github.event_name == 'pull_request'
        run: cargo impish check --base "$BASE" --format github
      - run: cargo install --locked cargo-mutants@27.1.0
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: target/impish/store
          key: impish-gate-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: impish-gate-
      - id: mutate
        if: github.event_name == 'pull_request'
        run: cargo impish mutate --since "$BASE" --format github
      - if: github.event_name == 'push'
        run: cargo impish mutate --time 5h --format github
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: target/impish/store
          key: impish-gate-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && steps.mutate.outcome != 'skipped' }}
        run: cargo impish report --html "$RUNNER_TEMP/report"
      - if: ${{ !cancelled() && steps.mutate.outcome != 'skipped' }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report
          path: ${{ runner.temp }}/report
