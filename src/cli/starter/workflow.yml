name: stabcheck

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Install stabcheck
        run: |
          rustup update stable
          cargo +stable install --locked stabcheck INSTALL_SOURCE
      - name: Check the protocol
        run: stabcheck ci --format text --format github --format markdown="$GITHUB_STEP_SUMMARY"
