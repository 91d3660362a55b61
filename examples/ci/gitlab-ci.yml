# A nightly qualification on a runner that keeps nothing between jobs. Include it from
# .gitlab-ci.yml, and add a pipeline schedule. It needs the wheel, the private
# key in a protected variable QUALIFY_KEY of type File, and the public one in the repository as
# qualify.pub.
qualify:
  tags: [gpu]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  # Two jobs at once would each save a store that lacks the other's run.
  resource_group: qualify
  interruptible: false
  timeout: 5h
  variables:
    CAMPAIGN: campaign.toml
    PACKAGE: qualify-0.2.0-py3-none-manylinux_2_28_x86_64.whl # a path or a URL
    # Together they stay below the job's timeout, past which after_script would not run.
    RUNNER_SCRIPT_TIMEOUT: 4h
    RUNNER_AFTER_SCRIPT_TIMEOUT: 50m
  cache:
    key: qualify-runs
    paths: [runs]
    # Also after a failure, or the next job would not know of it.
    when: always
  script:
    - python3 -m pip install --quiet --upgrade --target .qualify "$PACKAGE"
    - export PATH="$PWD/.qualify/bin:$PATH"
    - |
      test "$(qualify keygen --show "${QUALIFY_KEY:?the variable is not set}")" = "$(qualify keygen --show qualify.pub)" ||
        { echo "QUALIFY_KEY is not the key of qualify.pub" >&2; exit 1; }
    - qualify run "$CAMPAIGN" --key "$QUALIFY_KEY" --store runs --out bundle
  after_script:
    - export PATH="$PWD/.qualify/bin:$PATH"
    - if [ -e bundle/plan.json ]; then qualify restore --guard bundle || echo "THE INCUMBENT IS NOT BACK" >&2; fi
    # `history` also enters in the store a run that `restore` has sealed.
    - qualify history runs --campaign "$CAMPAIGN" --format markdown >history.md
    - |
      if [ -e bundle/plan.json ]; then
        qualify gate bundle --trust qualify.pub --campaign "$CAMPAIGN" --format junit >junit.xml || [ $? = 1 ]
        qualify gate bundle --trust qualify.pub --campaign "$CAMPAIGN" --format markdown >summary.md || [ $? = 1 ]
      fi
    - cat history.md >>summary.md
  artifacts:
    when: always
    paths: [bundle, summary.md]
    exclude: [bundle/private/**/*]
    reports:
      junit: junit.xml
