name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # Most of impish's tests run cargo, so a full matrix has to be spread widely.
  mutate:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        tens: [0, 1, 2, 3]
        units: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: cargo xtask impish mutate --locked --shard "$SHARD/40" --format json > "$RUNNER_TEMP/$SHARD.json"
        env:
          SHARD: ${{ strategy.job-index }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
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
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: ${{ runner.temp }}/shards
          merge-multiple: true
      - run: cargo run --locked -p cargo-impish -- report "$RUNNER_TEMP"/shards/*.json
