name: Mutation

on:
  pull_request:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: mutation-${{ github.ref }}
  cancel-in-progress: true

jobs:
  campaigns:
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          # Records name commits, so test the branch's head and not GitHub's temporary merge.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0
          persist-credentials: false

      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.15"

      # Every job uses this step. It must leave `pytest` passing and `audit` on the PATH.
      - &install
        name: Install
        id: install
        run: |
          python -m pip install --requirement requirements-dev.txt --editable .

      - name: Compare the committed records with a new run
        if: "${{ hashFiles('audits/*.md') != '' }}"
        run: audit verify --rerun --summary "$GITHUB_STEP_SUMMARY"

      # The rerun has filled the cache, so only campaigns without a record cost time here.
      - name: Run the campaigns
        if: &installed ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: audit mutate --all-campaigns

      - name: Write fresh records
        id: records
        if: *installed
        run: audit report --commit HEAD

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.records.outcome == 'success' }}
        with:
          name: audit-records
          path: |
            audits/
            reports/
          if-no-files-found: error

  changes:
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - *checkout
      - *python
      - *install

      - uses: actions/cache/restore@v4
        with:
          # The verdict cache alone: reports must come from this run.
          path: ".audit/cache.sqlite*"
          key: mutation-cache-changes-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            mutation-cache-changes-
            mutation-cache-

      # --max-time stops short of the job's limit, so that the cache is saved and a rerun goes on from there.
      - name: Hunt in the changed lines
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: audit mutate --since "$BASE" --max-time 1200 --json "$RUNNER_TEMP/hunt.json"

      - name: Annotate
        if: *installed
        run: |
          audit report --from "$RUNNER_TEMP/hunt.json" --format github
          audit report --from "$RUNNER_TEMP/hunt.json" --format markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v4
        if: *installed
        with:
          # The verdict cache alone: reports must come from this run.
          path: ".audit/cache.sqlite*"
          key: mutation-cache-changes-${{ github.run_id }}-${{ github.run_attempt }}

  shards:
    if: ${{ github.event_name != 'pull_request' }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - *checkout
      - *python
      - *install

      - uses: actions/cache/restore@v4
        with:
          # The verdict cache alone: reports must come from this run.
          path: ".audit/cache.sqlite*"
          key: mutation-cache-shard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            mutation-cache-shard-${{ matrix.shard }}-
            mutation-cache-

      # Survivors fail the merge, and not a shard.
      - name: Hunt in this shard
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: audit mutate --shard "$SHARD/$SHARDS" --fail-under 0 --max-time 9600 --json "$RUNNER_TEMP/shard-$SHARD.json"

      - uses: actions/upload-artifact@v4
        if: *installed
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.json
          overwrite: true
          retention-days: 3

      - uses: actions/cache/save@v4
        if: *installed
        with:
          # The verdict cache alone: reports must come from this run.
          path: ".audit/cache.sqlite*"
          key: mutation-cache-shard-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}

  merge:
    needs: shards
    if: ${{ !cancelled() && github.event_name != 'pull_request' }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - *checkout
      - *python
      - *install

      - uses: actions/download-artifact@v5
        with:
          pattern: shard-*
          path: ${{ runner.temp }}/shards
          merge-multiple: true

      - name: Merge the shards, and apply the gate
        run: audit merge "$RUNNER_TEMP"/shards/*.json --json "$RUNNER_TEMP/report/hunt.json"

      - name: Write the report
        if: *installed
        run: |
          audit report --from "$RUNNER_TEMP/report/hunt.json" --format html --output "$RUNNER_TEMP/report/hunt.html"
          audit report --from "$RUNNER_TEMP/report/hunt.json" --format markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: *installed
        with:
          name: mutation-report
          path: ${{ runner.temp }}/report/
          overwrite: true
