# A nightly qualification on a runner that keeps nothing between jobs. Copy it to
# .github/workflows/qualify.yml, and put in the owner of your copy of qualify's repository. It needs
# the wheel, the private key in the secret QUALIFY_KEY, and the public one as qualify.pub.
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

jobs:
  qualify:
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v4

      - name: Install qualify, and run the campaign
        uses: OWNER/qualify@v0.2.0
        with:
          package: qualify-0.2.0-py3-none-manylinux_2_28_x86_64.whl # a path or a URL
          campaign: campaign.toml
          key: ${{ secrets.QUALIFY_KEY }}
