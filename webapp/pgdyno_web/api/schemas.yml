---
# The API's documents. Each may gain keys.
Error:
  type: object
  required: [error]
  properties:
    error: &text {type: string}
    line: {type: [integer, "null"], description: The line of a matrix that is at fault.}
State: &state {enum: [queued, running, done, failed, cancelled, interrupted]}
Factors: {type: object, additionalProperties: {type: [string, number]}, description: Keyed as in `vary`.}
Summary:
  type: object
  required: [id, name, state, created, objective, trial_counts]
  properties:
    id: &whole {type: integer}
    name: *text
    state: *state
    created: {type: number, description: Seconds since the epoch.}
    error: &maybe_text {type: [string, "null"]}
    notes: &texts {type: array, items: *text}
    objective: *text
    trial_counts: {type: object, additionalProperties: *whole, description: By state.}
    stand_ins: *texts
Page: {type: object, required: [page, pages, total], properties: {page: *whole, pages: *whole, total: *whole}}
ExperimentList:
  $ref: "#/components/schemas/Page"
  required: [experiments]
  properties:
    experiments:
      type: array
      items:
        $ref: "#/components/schemas/Summary"
        properties:
          unmeasured_advice: {type: string, description: From an imported server log.}
          headline:
            type: [object, "null"]
            description: The advice for the condition that gains most. `verdicts` counts those of all conditions.
            properties:
              verdict: &verdict {enum: [change, keep, inconclusive]}
              summary: *text
              alarms: *texts
              condition: &factors {$ref: "#/components/schemas/Factors"}
              gain_pct: &maybe_number {type: [number, "null"]}
              interval_pct: &interval {type: [array, "null"], items: &number {type: number}, minItems: 2, maxItems: 2}
              verdicts: {type: object, additionalProperties: *whole}
Trial:
  type: object
  required: [id, host, repeat, state, factors, metrics, warnings, bundle]
  properties:
    id: *whole
    host: *maybe_text
    host_kind: *maybe_text
    stage: {type: string, description: A `search` trial is no evidence.}
    repeat: *whole
    state: {enum: [queued, running, done, failed, superseded]}
    error: *maybe_text
    factors: *factors
    stand_in: *maybe_text
    metrics: {type: object, additionalProperties: *number, description: One that was not measured is absent.}
    warnings: *texts
    warning_codes: *texts
    bundle: *maybe_text
Experiment:
  $ref: "#/components/schemas/Summary"
  required: [trials]
  properties: {trials: &trials {type: array, items: {$ref: "#/components/schemas/Trial"}}}
TrialList: {$ref: "#/components/schemas/Page", required: [trials], properties: {trials: *trials}}
Series:
  type: object
  description: Columns of equal length, such as `second`, `tps`, `mean_ms` and `max_ms`. Warm-up is before second 0.
  additionalProperties: {type: array, items: *maybe_number}
Outline:
  type: object
  required: [extent, is_thinned, lines]
  properties:
    extent: {type: [array, "null"], items: *number, description: The whole trial's start and end.}
    is_thinned: {type: boolean}
    lines:
      type: object
      additionalProperties: {type: object, properties: {seconds: &numbers {type: array, items: *number}, values: *numbers}}
TrialInFull:
  $ref: "#/components/schemas/Trial"
  required: [experiment, baseline_trial, differences, spikes, percentiles, files]
  properties:
    experiment: &named {type: object, required: [id, name], properties: {id: *whole, name: *text}}
    series: {$ref: "#/components/schemas/Series"}
    checkpoints: &checkpoints
      type: array
      items: {type: object, properties: {start: *number, write_s: *maybe_number, sync_s: *maybe_number}}
    percentiles: &percentiles
      {type: array, items: {type: object, properties: {percentile: *number, latency_ms: *number}}}
    spikes: {type: array, items: {type: object}, description: "The worst rows of `series`, with a `checkpoint_phase`."}
    median_second: {type: object, additionalProperties: *number}
    baseline_trial: {type: [integer, "null"]}
    differences: &differences
      type: array
      description: The values are in the trials' order, the baseline's first.
      items: {type: object, required: [key, values], properties: {key: *text, values: {type: array}}}
    host_facts: {type: [object, "null"]}
    settings: {type: object, description: "Rows of pg_settings, by name."}
    files: {type: array, items: {type: object, properties: {name: *text, bytes: *whole}}}
Overlay:
  type: object
  required: [trials, differences]
  properties:
    trials:
      type: array
      items:
        $ref: "#/components/schemas/Trial"
        properties: {experiment: *named, checkpoints: *checkpoints, percentiles: *percentiles}
    differences: *differences
Plan:
  type: object
  required: [name, tune, trials, expected_s]
  properties:
    name: *text
    tune: &truth {type: boolean}
    trials: {type: integer, description: For each kind of host.}
    combinations: {type: [integer, "null"]}
    expected_s: {type: number, description: "On one host, without building."}
    objective: *text
    engines: *texts
    needs: *texts
Progress:
  type: object
  required: [id, state, finished, total, seconds_left, running]
  properties:
    id: *whole
    state: *state
    phase: *maybe_text
    error: *maybe_text
    cancelling: *truth
    finished: *whole
    total: *whole
    seconds_left: *whole
    running: {type: array, items: {type: object, properties: {id: *whole, host: *text, factors: *factors, phase: *text}}}
Log:
  type: object
  required: [text, offset, next_offset, size]
  properties: {text: *text, offset: *whole, next_offset: *whole, size: *whole}
Recommendations:
  type: object
  required: [recommendations]
  properties:
    notes: *texts
    tuning: {$ref: "#/components/schemas/Tuning"}
    recommendations:
      type: array
      items:
        type: object
        required: [condition, verdict, summary, choices, gain_pct, interval_pct, excluded]
        properties:
          condition: *factors
          verdict: *verdict
          summary: *text
          alarms: *texts
          choices: *factors
          changes: *factors
          gain_pct: *maybe_number
          interval_pct: *interval
          more_repeats: {type: [integer, "null"]}
          costs: &objects {type: array, items: {type: object}}
          factors: *objects
          excluded: {type: array, items: {type: object, properties: {choices: *factors, reason: *text}}}
          notes: *texts
          comparison: *objects
Charts:
  type: object
  required: [against_load, heat_map]
  properties:
    against_load: {type: [object, "null"], properties: {factor: *text, metrics: *texts, lines: *objects}}
    heat_map: {type: [object, "null"], properties: {metric: *text, factors: *texts, cells: *objects}}
Tuning:
  type: object
  required: [objective, stage, trials, confirmed]
  properties: {objective: *text, stage: {enum: [search, confirmation]}, trials: *objects, confirmed: *objects}
History:
  type: object
  required: [summary, checkpoints, advice, matrix]
  properties: {summary: {type: object}, checkpoints: *objects, advice: {type: object}, matrix: *maybe_text}
Comparison:
  type: object
  required: [first, second, comparisons, differences, regression]
  properties: {first: *named, second: *named, comparisons: *objects, differences: *objects, regression: *truth}
Hosts:
  type: object
  required: [hosts]
  properties:
    hosts:
      type: array
      items:
        type: object
        required: [name, facts, probes, crash_tests]
        properties: {name: *text, kind: *maybe_text, facts: {type: object}, probes: *objects, crash_tests: *objects}
Inventories:
  type: object
  required: [inventories]
  properties: {inventories: {type: array, items: {type: object, properties: {name: *text, hosts: *texts}}}}
Matrices: {type: object, required: [shipped, earlier], properties: {shipped: *texts, earlier: {type: array, items: *named}}}
Import:
  type: object
  description: What `pgdyno import --json` prints.
  required: [kind]
  properties: {kind: *text, imported: *whole, already_stored: *whole, experiments: {type: array, items: *named}}
