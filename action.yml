name: seatrial
description: Check that an MCP server still keeps its contract, and will not break its clients.
branding:
  icon: anchor
  color: blue

inputs:
  server-command:
    description: The command line that starts the server. No shell reads it. Leave it out if seatrial.yaml names the server.
  server-args:
    description: More arguments for server-command.
  server-url:
    description: A remote server's endpoint, in place of server-command.
  mcp-config:
    description: A host's config file, such as .mcp.json. All its servers are checked.
  config-path:
    description: The settings file. By default it is seatrial.yaml, if there is one.
  baseline-path:
    description: The baseline. By default it is the config's, or else seatrial-baseline.json.
  against:
    description: A git ref or a snapshot file to compare with, in place of the baseline.
  allow:
    description: Changes that are shown and do not fail, with commas between them (accepted, bumped, deprecated or unused).
  fail-on-severity:
    description: The least severity that fails the step (info, warning, breaking or never). By default it is the config's, or else info.
  min-severity:
    description: Hide lesser findings. They still count.
  policy:
    description: With strict, an added tool or prompt is breaking.
  probe:
    description: Whether to call read-only tools, and compare their answers and latency. By default the config decides.
  sandbox:
    description: Whether to run the server in the sandbox. On Linux this installs bubblewrap, and on GitHub's runners it allows user namespaces.
    default: "false"
  shard:
    description: Of several servers, check only this share, as I/N.
  args:
    description: More options for seatrial check, quoted as in a shell.
  format:
    description: The format of the log. Only github gives annotations and a job summary.
    default: github
  working-directory:
    description: Where the check runs. Other paths are relative to it.
    default: .
  output-dir:
    description: Where the reports are written. By default it is a new folder outside the workspace.
  upload-sarif:
    description: Whether to upload the findings to code scanning, which needs the security-events write permission.
    default: "false"
  version:
    description: A tag, branch or commit of seatrial to install. By default it is the action's own.
  extras:
    description: Extras to install with seatrial, such as oauth.

outputs:
  result:
    description: passed, failed, or error if the check could not finish.
    value: ${{ steps.check.outputs.result }}
  exit-code:
    description: The exit code of seatrial check.
    value: ${{ steps.check.outputs.exit-code }}
  severity:
    description: The worst finding that is shown and counts (none, info, warning or breaking).
    value: ${{ steps.check.outputs.severity }}
  drift-detected:
    description: true if the contract differs from the baseline, else false.
    value: ${{ steps.check.outputs.drift-detected }}
  bump:
    description: The release that the changes call for (none, patch, minor or major).
    value: ${{ steps.check.outputs.bump }}
  breaking-count:
    description: The number of breaking findings.
    value: ${{ steps.check.outputs.breaking-count }}
  warning-count:
    description: The number of warnings, less advisory ones.
    value: ${{ steps.check.outputs.warning-count }}
  info-count:
    description: The number of info findings, less advisory ones.
    value: ${{ steps.check.outputs.info-count }}
  output-dir:
    description: The folder that holds the reports.
    value: ${{ steps.check.outputs.output-dir }}
  json-file:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.json-file }}
  sarif-file:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif-file }}
  junit-file:
    description: The path of the JUnit report.
    value: ${{ steps.check.outputs.junit-file }}
  markdown-file:
    description: The path of the Markdown report.
    value: ${{ steps.check.outputs.markdown-file }}
  html-file:
    description: The path of the HTML report.
    value: ${{ steps.check.outputs.html-file }}

runs:
  using: composite
  steps:
    - id: found
      name: Look for Python 3.11 or newer
      shell: bash
      run: |
        if python3 -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
          echo "python=python3" >>"$GITHUB_OUTPUT"
        fi

    # It stays off the PATH, so the server still starts with the job's own Python.
    - id: fetched
      if: ${{ !steps.found.outputs.python }}
      uses: actions/setup-python@v6
      with:
        python-version: ">=3.11 <4"
        update-environment: false

    - id: install
      name: Install seatrial
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.found.outputs.python || steps.fetched.outputs.python-path }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_EXTRAS: ${{ inputs.extras }}
      run: |
        "${ACTION_PYTHON:-python3}" -I "$GITHUB_ACTION_PATH/action/install.py"

    - id: sandbox
      name: Set up the sandbox
      if: ${{ inputs.sandbox == 'true' }}
      shell: bash
      run: |
        bash "$GITHUB_ACTION_PATH/action/sandbox.sh"

    - id: check
      name: Check the server
      shell: bash
      env:
        ACTION_PYTHON: ${{ steps.install.outputs.python }}
        INPUT_SERVER_COMMAND: ${{ inputs.server-command }}
        INPUT_SERVER_ARGS: ${{ inputs.server-args }}
        INPUT_SERVER_URL: ${{ inputs.server-url }}
        INPUT_MCP_CONFIG: ${{ inputs.mcp-config }}
        INPUT_CONFIG_PATH: ${{ inputs.config-path }}
        INPUT_BASELINE_PATH: ${{ inputs.baseline-path }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_FAIL_ON_SEVERITY: ${{ inputs.fail-on-severity }}
        INPUT_MIN_SEVERITY: ${{ inputs.min-severity }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_PROBE: ${{ inputs.probe }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FORMAT: ${{ inputs.format }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_OUTPUT_DIR: ${{ inputs.output-dir }}
      run: |
        "${ACTION_PYTHON:-python3}" -I "$GITHUB_ACTION_PATH/action/check.py"

    # The report of a run that could not finish would close every open alert.
    - name: Upload the findings to code scanning
      if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.check.outputs.sarif-file && steps.check.outputs.result != 'error' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif-file }}
        category: seatrial/${{ inputs.working-directory }}/${{ inputs.config-path }}/${{ inputs.baseline-path }}/${{ inputs.shard }}
