name: qualify
description: Runs a campaign, brings the incumbent back even if the job is cancelled, and writes the job's summary.

inputs:
  campaign:
    description: The campaign's file.
    default: campaign.toml
  key:
    description: The private signing key, from a secret.
    required: true
  public-key:
    description: The file that has its public half.
    default: qualify.pub
  package:
    description: The path or URL of the wheel. By default this action's source is built, which takes minutes.
    default: ""

runs:
  using: composite
  steps:
    - name: Install qualify
      id: install
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
      run: |
        python3 -m pip install --quiet --upgrade --target "$RUNNER_TEMP/qualify" "${PACKAGE:-$GITHUB_ACTION_PATH}"
        echo "$RUNNER_TEMP/qualify/bin" >>"$GITHUB_PATH"

    - name: Fetch the run store
      id: store
      uses: actions/cache/restore@v4
      with:
        path: runs
        key: qualify-runs-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: qualify-runs-

    - name: Write the signing key
      shell: bash
      env:
        QUALIFY_KEY: ${{ inputs.key }}
        PUBLIC_KEY: ${{ inputs.public-key }}
      run: |
        umask 077
        printf '%s\n' "${QUALIFY_KEY:?the secret is not set}" >"$RUNNER_TEMP/qualify.pem"
        test "$(qualify keygen --show "$RUNNER_TEMP/qualify.pem")" = "$(qualify keygen --show "$PUBLIC_KEY")" ||
          { echo "QUALIFY_KEY is not the key of $PUBLIC_KEY" >&2; exit 1; }

    # With `exec`, a cancellation reaches qualify. With no tracking id, the runner does not end the
    # restarted incumbent as one of the job's leftovers.
    - name: Run the campaign
      shell: bash
      env:
        CAMPAIGN: ${{ inputs.campaign }}
      run: |
        export RUNNER_TRACKING_ID=
        exec qualify run "$CAMPAIGN" --key "$RUNNER_TEMP/qualify.pem" --store runs --out bundle

    - name: Restore the incumbent
      if: always()
      shell: bash
      run: |
        export RUNNER_TRACKING_ID=
        if [ -e bundle/plan.json ]; then qualify restore --guard bundle; fi

    # `history` also enters in the store a run that the step above has sealed.
    - name: Write the summary
      if: always() && steps.install.outcome == 'success'
      shell: bash
      env:
        CAMPAIGN: ${{ inputs.campaign }}
        PUBLIC_KEY: ${{ inputs.public-key }}
      run: |
        rm -f "$RUNNER_TEMP/qualify.pem"
        qualify history runs --campaign "$CAMPAIGN" --format markdown >history.md
        if [ -e bundle/plan.json ]; then
          gate=(qualify gate bundle --trust "$PUBLIC_KEY")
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
