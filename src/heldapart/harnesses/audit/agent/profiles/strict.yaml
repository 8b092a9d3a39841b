# The contract for agents written as gated procedures over semantic operations.
format: 1
extends: default
needs: [filesystem, search, execution, persistence, oracle, web-research]
count_notes: true

prohibitions:
  forbid:
    vcs-side-effect:
      phrases: [git add, git commit, git push, git reset, git clean, git checkout, git rebase, git merge, git stash]
      advice: Leave version control to the user.
    runtime-path: &runtime-path
      phrases: ["*.claude/*", "*.codex/*", "*.cursor/*", "*.gemini/*"]
      advice: Use a slot that the adapter resolves, such as {project.agents}.

dsl:
  require:
    keywords:
      phrases: [FOR EACH, WHEN, IF, WHILE, SET, DECLARE*]
      advice: Write the control flow in keywords, such as WHEN and FOR EACH.
    semantic-operations:
      phrases: [DISCOVER_RESOURCES, READ_RESOURCE, SEARCH_CONTENT, ANALYZE_CONTENT, CALCULATE_METRIC,
                CONSULT_ORACLE, VALIDATE, PERSIST_ARTIFACT, REPORT_RESULT]
      advice: Write the steps as semantic operations, such as READ_RESOURCE.

embodiment:
  least: 5
  require:
    steps: null
    conditions: null
    output: null
    bounds: null
    examples: null
    phase-gates:
      phrases: [GATE]
      advice: End each phase with a GATE.
    declaration-before-use:
      phrases: [DECLARE*, INTO]
      advice: Declare each value, with DECLARE or INTO.
    metrics:
      phrases: [CALCULATE*, MEASURE]
      advice: CALCULATE something that can be counted.
    thresholds:
      phrases: [threshold*, ≥, ≤, ">=", "<="]
      advice: Hold each count to a threshold.
    iterative-discovery:
      phrases: [FOR EACH, WHILE]
      advice: Go through what is discovered, with FOR EACH.
  checks: [declared-before-use]

portability:
  forbid:
    runtime-path: *runtime-path
    runtime-command:
      phrases: [Bash(*, Read(*, Write(*, Edit(*, Grep(*, Glob(*, WebFetch*, WebSearch*, "^```sh", "^```bash"]
      advice: Use a semantic operation, which the adapter maps to a tool.

capability:
  require:
    probe:
      phrases: [PROBE]
      advice: PROBE each capability before it is used.
    mode:
      phrases: [capability_mode]
      advice: Report the capability_mode as full, degraded or blocked.
  forbid:
    fallback:
      phrases: [fall back, falls back, as a fallback, otherwise try]
      advice: Keep one path, and fail fast.

grounding:
  checks: [links-resolve, paths-resolve, checks-cite-evidence]
  require:
    evidence-gated:
      phrases: ["(evidence:*"]
      advice: "Gate on evidence: [check] … (evidence: …)."

identity:
  checks: [letter, skills-line, skills-resolve]

fixes:
  raise_version: true
