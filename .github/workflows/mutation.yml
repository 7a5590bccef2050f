name: Mutation

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: mutation-${{ github.ref }}
  cancel-in-progress: true

jobs:
  campaigns:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          # Records name commits, so test the branch's head and not GitHub's temporary merge.
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements-dev.txt

      - name: Install
        id: install
        run: |
          make setup
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      - name: Compare the committed records with a new run
        if: ${{ hashFiles('audits/*.md') != '' }}
        run: audit verify --rerun --summary "$GITHUB_STEP_SUMMARY"

      # The rerun has filled the cache, so only campaigns without a record cost time here.
      - name: Run the campaigns
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: audit mutate --all-campaigns

      - name: Write fresh records
        id: records
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: audit report --commit HEAD

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.records.outcome == 'success' }}
        with:
          name: audit-records
          path: |
            audits/
            reports/
          if-no-files-found: error
