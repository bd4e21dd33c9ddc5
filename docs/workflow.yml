name: prompts
on:
  schedule:
    - cron: "17 19 * * *"
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        experiment: [exp, sentiment]
    env:
      EXPERIMENT: ${{ matrix.experiment }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install "$SOURCE"
        env:
          SOURCE: ${{ vars.HARNESS_SOURCE }}
      - uses: actions/cache/restore@v5
        with:
          path: runs
          key: runs-${{ matrix.experiment }}--${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: runs-${{ matrix.experiment }}--
      - name: Take the baselines from the target branch
        env:
          TARGET: ${{ github.base_ref || github.ref_name }}
        run: |
          git fetch --depth=1 origin "$TARGET"
          rm -rf runs/baselines
          git restore --source FETCH_HEAD -- runs/baselines
      - name: Check
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        run: harness check "$EXPERIMENT.yaml" --junit out/junit.xml --markdown out/summary.md --html out/report.html
      - if: always()
        run: cat out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.experiment }}
          path: out
      - if: always() && github.event_name == 'schedule'
        uses: actions/cache/save@v5
        with:
          path: runs
          key: runs-${{ matrix.experiment }}--${{ github.run_id }}-${{ github.run_attempt }}
