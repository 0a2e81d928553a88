# A GitLab job for a repository of kernels.
# FLOWVERIFY_DEB is a CI variable with the address of the package that `cpack` built.
flowverify:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y curl lcov
    - curl -fsSL -o /tmp/flowverify.deb "$FLOWVERIFY_DEB"
    - apt-get install -y /tmp/flowverify.deb
  script:
    - flowverify-dist -n 8 flowverify.toml -o results.h5 --html report.html --junit junit.xml --lcov coverage.info
    - genhtml --branch-coverage -o coverage coverage.info
  coverage: '/lines\.+: (\d+\.\d+)%/'
  artifacts:
    when: always
    paths: [results.h5, report.html, junit.xml, coverage.info, coverage/]
    reports:
      junit: junit.xml
