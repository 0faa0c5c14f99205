# The full kill matrix, in shards. To use it, copy this file, and set IMPISH_SOURCE and the shards.
name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # In your project: --git <url of impish> --rev <commit> cargo-impish
  IMPISH_SOURCE: --path cargo-impish

jobs:
  mutate:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      # Each job is one shard. Most projects need only `shard: [0, 1, 2, 3]`.
      matrix:
        shard: [0, 1, 2, 3]
        times: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    env:
      SHARD: ${{ strategy.job-index }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: xargs cargo install --locked <<< "$IMPISH_SOURCE"
      - run: cargo install --locked cargo-mutants@27.1.0
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: target/impish/store
          key: impish-shard-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: impish-shard-${{ strategy.job-index }}-
      - run: cargo impish mutate --shard "$SHARD/$SHARDS" --format json > "$RUNNER_TEMP/$SHARD.json"
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: target/impish/store
          key: impish-shard-${{ strategy.job-index }}-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ strategy.job-index }}
          path: ${{ runner.temp }}/${{ strategy.job-index }}.json

  report:
    needs: mutate
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: xargs cargo install --locked <<< "$IMPISH_SOURCE"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: ${{ runner.temp }}/shards
          pattern: shard-*
          merge-multiple: true
      - run: cargo impish report "$RUNNER_TEMP"/shards/*.json --html "$RUNNER_TEMP/report" --format github
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: report
          path: ${{ runner.temp }}/report
