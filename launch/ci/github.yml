# A GitHub Actions workflow for a repository of kernels. Findings appear as annotations on their source lines.
# FLOWVERIFY_DEB is a repository variable with the address of the package that `cpack` built.
name: flowverify
on: [push, pull_request]
jobs:
  verify:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - name: Install flowverify-dist
        env:
          FLOWVERIFY_DEB: ${{ vars.FLOWVERIFY_DEB }}
        run: |
          apt-get update && apt-get install -y curl lcov
          curl -fsSL -o /tmp/flowverify.deb "$FLOWVERIFY_DEB"
          apt-get install -y /tmp/flowverify.deb
      - name: Verify the cases in flowverify.toml
        run: flowverify-dist -n 8 flowverify.toml -o results.h5 --html report.html --junit junit.xml --lcov coverage.info
      - name: Show what the runs covered
        if: always() && hashFiles('coverage.info') != ''
        run: |
          genhtml --branch-coverage -o coverage coverage.info
          { echo '```'; lcov --rc lcov_branch_coverage=1 --list coverage.info; echo '```'; } >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: flowverify
          path: |
            results.h5
            report.html
            junit.xml
            coverage.info
            coverage/
