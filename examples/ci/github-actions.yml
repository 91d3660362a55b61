# A nightly qualification on a runner that keeps nothing between jobs. Copy it to
# .github/workflows/qualify.yml. It needs `qualify` on the runner's PATH, the private key in the
# secret QUALIFY_KEY, and the public one in the repository as qualify.pub.
name: qualify

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two jobs at once would each save a store that lacks the other's run.
concurrency:
  group: qualify
  cancel-in-progress: false

env:
  CAMPAIGN: campaign.toml

jobs:
  qualify:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v4

      - name: Fetch the run store
        id: store
        uses: actions/cache/restore@v4
        with:
          path: runs
          key: qualify-runs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: qualify-runs-

      - name: Write the signing key
        env:
          QUALIFY_KEY: ${{ secrets.QUALIFY_KEY }}
        run: |
          umask 077
          printf '%s\n' "${QUALIFY_KEY:?the secret is not set}" >"$RUNNER_TEMP/qualify.pem"
          test "$(qualify keygen --show "$RUNNER_TEMP/qualify.pem")" = "$(qualify keygen --show qualify.pub)" ||
            { echo "QUALIFY_KEY is not the key of qualify.pub" >&2; exit 1; }

      # With `exec`, a cancellation reaches qualify. With no tracking id, the runner does not end the
      # restarted incumbent as one of the job's leftovers.
      - name: Run the campaign
        timeout-minutes: 240
        run: |
          export RUNNER_TRACKING_ID=
          exec qualify run "$CAMPAIGN" --key "$RUNNER_TEMP/qualify.pem" --store runs --out bundle

      - name: Restore the incumbent
        if: always()
        run: |
          export RUNNER_TRACKING_ID=
          if [ -e bundle/plan.json ]; then qualify restore --guard bundle; fi

      # `history` also enters in the store a run that the step above has sealed.
      - name: Report
        if: always()
        run: |
          rm -f "$RUNNER_TEMP/qualify.pem"
          qualify history runs --campaign "$CAMPAIGN" --format markdown >history.md
          if [ -e bundle/plan.json ]; then
            gate=(qualify gate bundle --trust qualify.pub --campaign "$CAMPAIGN")
            "${gate[@]}" --format junit >junit.xml || [ $? = 1 ]
            "${gate[@]}" --format markdown >>"$GITHUB_STEP_SUMMARY" || [ $? = 1 ]
          fi
          cat history.md >>"$GITHUB_STEP_SUMMARY"

      # Also after a failure, or the next job would not know of it.
      - name: Save the run store
        if: always() && steps.store.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: runs
          key: qualify-runs-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the evidence
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: qualify-${{ github.run_attempt }}
          path: |
            bundle
            junit.xml
            !bundle/private
