version: 1

server:
  command: ${PYTHON}
  args: ["${SCRIPTED}", script.json]
  env: {MODE: quiet}
  timeout: 60
  protocol: 2025-11-25

baseline: {path: seatrial-baseline.json, resources: true}
check: {fail_on: warning, fail_on_drift: true, min_severity: info, policy: strict, strict: false}
vet: {no_calls: true, clients: [cursor]}
rules: {tool.description: info}
ignore:
  - {rule: input.default, name: "get_*", reason: It is generated.}
probe: {values: {id: n1}}
scenarios: seatrial-scenarios.yaml
docs: {path: CONTRACT.md, on_check: false}
watch: {paths: [.], ignore: ["*.log"], debounce_ms: 200}
explore: {provider: ollama}
